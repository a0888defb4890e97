//! Calls that are harder than the five, each beside a plain `get` in the same run.

use crate::aura::{self, Aura, tool_request};
use crate::browser::Browser;
use crate::customers::{Customer, Work};
use crate::http::{TOOLS_LIST, text};
use crate::load::{self, Expected, MANY_CONNECTIONS, Request, WARM_UP};
use crate::{Options, apps};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Instant;

const SIGN_IN_CONNECTIONS: usize = 8;
const LONG_TEXT_WORDS: usize = 300;

pub async fn calls(options: &Options) -> Result<()> {
    let aura = Aura::start_crm(options)?;
    let ids = aura.add_customers(options.records).await?;
    let crm = Crm { options, aura, ids };
    println!("\n| Call | Median ms, 1 connection | Calls a second, 32 | p99 ms, 32 |");
    println!("|---|---|---|---|");
    crm.gets_with_each_token().await?;
    crm.gets_beside_sign_ins().await?;
    crm.lists_and_searches().await?;
    crm.customer_writes().await?;
    crm.deals().await?;
    in_a_vault(options).await?;
    backfill(options).await
}

/// Measures one kind of request, and prints its row of the table.
async fn row(
    options: &Options,
    aura: &Aura,
    label: &str,
    request: &dyn Fn() -> Request,
) -> Result<()> {
    let alone = load::run(&aura.endpoint, 1, options.seconds / 10.0, request).await?;
    let busy = load::run(
        &aura.endpoint,
        MANY_CONNECTIONS,
        options.seconds / 2.5,
        request,
    )
    .await?;
    println!(
        "| {label} | {:.2} | {:.0} | {:.1} |",
        alone.median_ms(),
        busy.per_second,
        busy.p99_ms()
    );
    Ok(())
}

/// A server of the CRM, with the ids of its customers.
struct Crm<'a> {
    options: &'a Options,
    aura: Aura,
    ids: Vec<String>,
}

impl Crm<'_> {
    async fn row(&self, label: &str, request: &dyn Fn() -> Request) -> Result<()> {
        row(self.options, &self.aura, label, request).await
    }

    fn get(&self) -> Request {
        aura::request(Work::Get, &self.ids)
    }

    fn random_word(&self) -> String {
        Customer::word(fastrand::usize(..self.ids.len()), self.ids.len())
    }

    async fn gets_with_each_token(&self) -> Result<()> {
        self.row("get", &|| self.get()).await?;

        let mut admin = self.aura.endpoint.connect().await?;
        let settings = json!({ "name": "bench" });
        let created = admin
            .administer("cmd:aura.token.create", &settings, &self.aura.password)
            .await?;
        let api_token = text(&created, "/result/token")?;
        self.row("get with an API token", &|| {
            self.get().with_token(&api_token)
        })
        .await?;

        let mut browser = Browser::signed_in(&self.aura).await?;
        let oauth_token = browser.connect_client().await?;
        self.row("get with an OAuth token", &|| {
            self.get().with_token(&oauth_token)
        })
        .await
    }

    async fn gets_beside_sign_ins(&self) -> Result<()> {
        let login = json!({ "tenant": "demo", "email": "admin@example.com", "password": self.aura.password });
        let login = login.to_string();
        let sign_in = || Request::new("/api/auth/login", &login, Expected::once("token"));
        let get = || self.get();
        // The sign-ins last as long as both loads of the row.
        let seconds = self.options.seconds / 2.0 + WARM_UP.as_secs_f64();
        tokio::try_join!(
            self.row("get while 8 connections sign in", &get),
            load::run(&self.aura.endpoint, SIGN_IN_CONNECTIONS, seconds, &sign_in)
        )?;
        Ok(())
    }

    async fn lists_and_searches(&self) -> Result<()> {
        let list_tools = || Request::new("/mcp", TOOLS_LIST, Expected::times(20, "inputSchema"));
        self.row("`tools/list` of the CRM", &list_tools).await?;

        let search = || tool_request("search", json!({ "query": self.random_word() }), "Acme");
        self.row("`search`", &search).await?;

        let cursor = self.cursor_nine_tenths_down().await?;
        let late_page = || tool_request("list_crm_customer", json!({ "cursor": cursor }), "Acme");
        self.row("a page nine tenths down the list", &late_page)
            .await
    }

    /// Goes past 180 customers for every 200 that there are.
    async fn cursor_nine_tenths_down(&self) -> Result<Option<Json>> {
        let mut admin = self.aura.endpoint.connect().await?;
        let mut cursor = None;
        for _ in 0..self.ids.len() / 200 {
            let arguments = json!({ "limit": 180, "fields": ["name"], "cursor": cursor });
            let page = admin.call("list:crm_customer", &arguments).await?;
            cursor = page.get("next_cursor").cloned();
        }
        Ok(cursor)
    }

    async fn customer_writes(&self) -> Result<()> {
        let hot_update = || {
            let arguments = json!({ "id": self.ids.first(), "city": self.random_word() });
            tool_request("cmd_customer_update", arguments, "Acme")
        };
        self.row("update of one hot record", &hot_update).await?;

        let long_create = || {
            let words: Vec<String> = (0..LONG_TEXT_WORDS).map(|_| self.random_word()).collect();
            let arguments = json!({ "name": "Long", "notes": words.join(" ") });
            tool_request("cmd_customer_create", arguments, "Long")
        };
        self.row("create with 300 searchable words", &long_create)
            .await
    }

    async fn deals(&self) -> Result<()> {
        let seller = self.aura.add_account("sam@example.com", "sales").await?;
        let create = || {
            let arguments =
                json!({ "title": "Deal", "customer": fastrand::choice(&self.ids), "amount": "5" });
            tool_request("cmd_deal_create", arguments, "Deal")
        };
        self.row("create with a reference and a sequence", &create)
            .await?;

        // The seller gets a few deals, and the row rule hides the admin's many.
        load::run(&self.aura.endpoint, 1, 0.1, &|| {
            create().with_token(&seller)
        })
        .await?;
        let list = || tool_request("list_crm_deal", json!({}), "Acme").with_token(&seller);
        self.row("list under a row rule, with titles", &list).await
    }
}

async fn in_a_vault(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/contacts"], &[])?;
    let mut admin = aura.endpoint.connect().await?;
    let vault = admin
        .create("cmd:aura.vault.create", &json!({ "name": "Home" }))
        .await?;

    let create = || {
        let arguments =
            json!({ "vault_id": vault, "first_name": format!("Ana{}", fastrand::u16(..)) });
        tool_request("cmd_contact_create", arguments, "Ana")
    };
    row(options, &aura, "create in a vault", &create).await?;

    let list = || tool_request("list_contact", json!({ "vault_id": vault }), "Ana");
    row(options, &aura, "list in a vault", &list).await
}

async fn backfill(options: &Options) -> Result<()> {
    let aura = Aura::start_crm(options)?;
    let records = options.records * 10;
    aura.add_customers(records).await?;

    let folder = options.temporary_folder()?;
    apps::write_crm(folder.path())?;
    let file = folder.path().join("crm.yaml");
    let city = "code: city, type: string";
    let indexed = std::fs::read_to_string(&file)?.replace(city, &format!("{city}, indexed: true"));
    std::fs::write(&file, indexed)?;

    let started = Instant::now();
    let output = aura
        .cli(&["apply", &folder.path().to_string_lossy()])
        .output()?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(printed.contains("Version 2 is live"), "the apply failed");
    let seconds = started.elapsed().as_secs_f64();
    println!("\nAn apply filled a new index on {records} records in {seconds:.1} s.");
    Ok(())
}
