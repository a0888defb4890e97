//! The DynamoDB emulator, on loopback.

use crate::http::Endpoint;
use crate::process::Process;
use anyhow::{Result, ensure};
use std::process::{Command, Stdio};

pub struct Emulator {
    pub url: String,
    _process: Process,
}

impl Emulator {
    pub async fn start() -> Result<Self> {
        let installed = Command::new("infra/emulator").arg("--install").status()?;
        ensure!(installed.success(), "the emulator did not build");
        let endpoint = Endpoint::free()?;
        let mut command = Command::new("infra/emulator");
        command.arg(endpoint.port.to_string()).stdout(Stdio::null());
        let process = Process::spawn(&mut command)?;
        endpoint.ready().await?;
        Ok(Self {
            url: format!("http://127.0.0.1:{}", endpoint.port),
            _process: process,
        })
    }

    /// The variables that point an AWS SDK here, and nowhere else.
    pub fn variables(&self) -> [(&str, &str); 6] {
        [
            ("AWS_ENDPOINT_URL", &self.url),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "bench"),
            ("AWS_SECRET_ACCESS_KEY", "bench"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]
    }
}
