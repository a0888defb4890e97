//! What is particular to AWS, on emulators.

mod dynamodb;
mod functions;
mod gateway;
mod proxy;

use aura_dynamodb::{DynamoStore, Tables};
use aws_config::{Region, SdkConfig};
use aws_sdk_secretsmanager::config::Credentials;
use tokio::process::{Child, Command};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A server on loopback that ends with the test.
pub struct Emulator {
    pub url: String,
    _process: Child,
}

impl Emulator {
    pub async fn dynamodb() -> Self {
        static INSTALLED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            std::process::Command::new(format!("{ROOT}/infra/emulator"))
                .arg("--install")
                .status()
                .unwrap()
                .success()
        });
        assert!(*INSTALLED, "the DynamoDB emulator did not build");
        Self::start(&mut Command::new(format!("{ROOT}/infra/emulator"))).await
    }

    async fn secrets_manager() -> Self {
        Self::start(Command::new("moto_server").args(["--host", "127.0.0.1", "--port"])).await
    }

    /// Runs `command` with a port as its last argument.
    async fn start(command: &mut Command) -> Self {
        let (url, _process) = crate::harness::serving(command).await;
        Self { url, _process }
    }
}

async fn sdk(url: &str) -> SdkConfig {
    let credentials = Credentials::new("test", "test", None, None, "test");
    aura_dynamodb::loader(Some(url))
        .endpoint_url(url)
        .region(Region::new("us-east-1"))
        .credentials_provider(credentials)
        .load()
        .await
}

/// A store on new tables.
pub async fn store(url: &str, tables: Tables) -> DynamoStore {
    let store = DynamoStore::new(&sdk(url).await, tables);
    store.create_dev_tables().await.unwrap();
    store
}

/// The variables that point the SDK at `url` and nowhere else, signing as `who`.
pub fn environment(url: &str, who: &str) -> Vec<(String, String)> {
    let variables = [
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", who),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    variables
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}
