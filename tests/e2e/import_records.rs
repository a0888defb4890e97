//! `aura import records` and `aura export records`.

use crate::harness::{Backend, Cli, TestApp};
use serde_json::{Value, json};

on_every_store!(an_interrupted_import_makes_no_duplicates);

const APP: &str = "
models:
  - code: part
    title_field: name
    read_permission: shop.part.read
    fields:
      - { code: name, type: text, required: true }
      - { code: sku, type: string, unique: true }
      - { code: unit_price, type: decimal, scale: 2 }
      - { code: stock, type: integer }
      - { code: state, type: enum, values: [in_stock, gone] }
      - { code: fragile, type: boolean }
      - { code: made_on, type: date }
      - { code: sold_at, type: datetime }
      - { code: specs, type: json }
      - { code: within, type: reference, model: part }
      - { code: margin, type: decimal, read_permission: shop.margin.read }
commands:
  - code: part.create
    model_code: part
    risk_when: [{ field: stock, op: gt, value: 1000000, level: L3 }]
    execution_config:
      type: create
      permissions: [shop.part.write]
      input_fields: [name, sku, unit_price, stock, state, fragile, made_on, sold_at, specs, within]
roles: [{ code: clerk, permissions: [shop.part.*] }, { code: viewer, permissions: [shop.part.read] }]";

const INPUTS: [&str; 9] = [
    "name",
    "sku",
    "unit_price",
    "stock",
    "state",
    "fragile",
    "made_on",
    "sold_at",
    "specs",
];

async fn start(backend: Backend) -> (TestApp, Cli) {
    let app = TestApp::start(backend, &[APP]).await;
    let cli = Cli::of(&app.user("cleo", &["clerk"]).await);
    (app, cli)
}

async fn parts(app: &TestApp, fields: &[&str]) -> Vec<Value> {
    let rows = app.admin.rows("list:part", json!({ "limit": 200 })).await;
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| fields.iter().map(|field| row[field].clone()).collect())
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn files_as_people_save_them_give_the_same_records() {
    let clean = "name,unit_price,stock,state,fragile,made_on,sold_at\nRöhre,1234.5,2000,in_stock,true,2027-01-31,2027-02-01T14:30:00Z\nBolt,-0.25,3,gone,false,2027-02-01,\n";
    let files: [(&str, Vec<u8>); 6] = [
        ("a.csv", clean.into()),
        ("b.csv", "\u{feff}Parts list;;\r\n;;\r\nName;Unit Price;STOCK;State;Fragile?;Made on;Sold at;;id\r\nRöhre;1.234,50;2.000;In stock;Yes;31.01.2027;01.02.2027 14:30;;7\r\n;;;\r\n Bolt ;-0,25;3;GONE;no;1.2.2027\r\n".into()),
        ("c.csv", "name,unitPrice,stock,state,fragile,made-on,sold at\nRöhre,\"$1,234.50\",\"2,000\",in_stock,TRUE,1/31/2027,2/1/2027 2:30 PM\n\nBolt,(0.25),3.0,gone,0,2/1/2027 0:00,".into()),
        ("d.txt", format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("e.csv", format!("sep=|\n{}", clean.replace(',', "|").replace("2027-01-31", "31 Jan 2027").replace("2027-02-01|", "February 1st 2027|")).into()),
        ("f.jsonl", r#"{"Name":"Röhre","unit_price":1234.5,"stock":2000,"state":"in_stock","fragile":true,"made_on":"2027-01-31","sold_at":"2027-02-01T15:30+01:00"}

            {"name":"Bolt","unit_price":"-0.25","stock":3,"state":"Gone","fragile":false,"made_on":"2027/02/01","version":2}"#.into()),
    ];
    let (app, cli) = start(Backend::Sqlite).await;
    for (name, content) in &files {
        cli.write(name, content);
        cli.run(&["import", "records", "part", name], "").await;
    }
    let pair = [
        json!([
            "Röhre",
            null,
            "1234.50",
            2000,
            "in_stock",
            true,
            "2027-01-31",
            "2027-02-01T14:30:00Z",
            null
        ]),
        json!([
            "Bolt",
            null,
            "-0.25",
            3,
            "gone",
            false,
            "2027-02-01",
            null,
            null
        ]),
    ];
    assert_eq!(
        parts(&app, &INPUTS).await,
        pair.into_iter()
            .cycle()
            .take(2 * files.len())
            .collect::<Vec<_>>()
    );
    assert_eq!(
        app.admin
            .audit(json!({ "command_code": "cmd:part.create", "user": "cleo@example.com" }))
            .await
            .len(),
        12
    );
    let said = cli
        .run(&["import", "records", "part", "b.csv", "--dry-run"], "")
        .await;
    assert!(
        [
            "on line 3",
            "`id`: Aura sets",
            "`8`: it is empty",
            "2 were imported before"
        ]
        .iter()
        .all(|text| said.contains(text)),
        "{said}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_with_a_fault_imports_nothing() {
    let (app, cli) = start(Backend::Sqlite).await;
    let files: [(&[u8], &[&str]); 13] = [
        (
            b"name,sku\r\nA,\"5 inch\r\nB,plain\r\nC,3\" pipe\r\n",
            &["line 2: a quote opens"],
        ),
        (
            b"name,stock\nA,1.23457E+15\n\nSaved by Ann\nTotal,1\n",
            &[
                "lost its last digits",
                "line 4: it has no separator",
                "line 5: the last row",
            ],
        ),
        (b"Name,Preis\nA,1\nname,stock\nC,3\n", &["`Preis`"]),
        (b"A,1\nB,2\nname,stock\nC,3\n", &["look like records"]),
        (
            b"name,stock,state,sku\nA,1,gone,x\nB,many,lost,\n,2,,\nD,,,x\nE,1,gone,y,z\n",
            &[
                "line 3, column `stock`",
                "line 3, column `state`",
                "line 4, column `name`",
                "line 5, column `sku`",
                "on line 2",
                "line 6: it has 5 cells",
            ],
        ),
        (
            b"name;unit_price;made_on\nA;1.000;01/02/2027\n",
            &["--decimal", "--dates"],
        ),
        (
            b"name,made_on\nA,1/2/27\nB,2027-01-01 10:00\n",
            &["four digits", "time of day"],
        ),
        (
            b"name,stok,margin\nA,1,2\n",
            &["did you mean `stock`", "`margin`", "--ignore-columns"],
        ),
        (
            b"name,sku,within\nA,a,b\nB,b,\n",
            &["line 2, column `within`", "no row above"],
        ),
        (b"name\n\"A\nB\n", &["never closed"]),
        (b"name\nR\xf6hre\n", &["--encoding"]),
        (b"A,1\nB,2\n", &["header"]),
        (b"", &["empty"]),
    ];
    for (content, words) in files {
        cli.write("bad.csv", content);
        let said = app
            .unchanged_by(cli.fails(2, &["import", "records", "part", "bad.csv"], ""))
            .await;
        assert!(words.iter().all(|text| said.contains(text)), "{said}");
    }
    cli.write(
        "odd.csv",
        b"name;unit_price;made_on;colour;stock\nR\xf6hre;1.000;01/02/2027;red;\nHuge;;;;2000000\n",
    );
    let import = [
        "import",
        "records",
        "part",
        "odd.csv",
        "--decimal=comma",
        "--dates=mdy",
        "--encoding=windows-1252",
        "--ignore-columns=Colour",
    ];
    let viewer = Cli::of(&app.user("vic", &["viewer"]).await);
    assert!(
        viewer
            .fails(3, &import, "")
            .await
            .contains("shop.part.write")
    );
    let preview = app
        .unchanged_by(cli.json(&[&import[..], &["--dry-run"]].concat()))
        .await;
    let report = cli.json(&import).await;
    assert_eq!(
        json!([
            preview["imported"],
            preview["held"],
            report["imported"],
            report["held"]
        ]),
        json!([1, 1, 1, 1])
    );
    assert_eq!(
        parts(&app, &["name", "unit_price", "made_on"]).await,
        [json!(["Röhre", "1000.00", "2027-01-02"])]
    );
    cli.json(&[&import[..], &["--approve"]].concat()).await;
    assert_eq!(parts(&app, &["name"]).await.len(), 2);
}

async fn an_interrupted_import_makes_no_duplicates(backend: Backend) {
    let (app, cli) = start(backend).await;
    let rows: String = (0..300)
        .map(|n| {
            format!(
                "Part {n},p{n},{}\n",
                if n % 50 == 9 {
                    format!("p{}", n - 9)
                } else {
                    String::new()
                }
            )
        })
        .collect();
    cli.write(
        "parts.csv",
        format!("name,sku,within\nTwin,,\nTwin,,\n{rows}"),
    );
    let limited = Cli::of(
        &app.admin
            .api_token(json!({ "name": "slow", "max_writes": 20 }))
            .await,
    );
    let file = cli.path("parts.csv");
    let import = ["import", "records", "part", file.to_str().unwrap()];
    assert!(limited.fails(6, &import, "").await.contains("Run it again"));
    app.clock.advance("48h");
    let report = Cli::of(&app.admin).json(&import).await;
    assert_eq!(
        [&report["already_imported"], &report["imported"]],
        [20, 282]
    );
    let stored = parts(&app, &["name", "within_title"]).await;
    assert!(stored.len() == 302 && stored.contains(&json!(["Part 259", "Part 250"])));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_is_safe_to_open_and_imports_back() {
    let (app, cli) = start(Backend::Sqlite).await;
    let mut random = fastrand::Rng::with_seed(7);
    for n in 0..60 {
        let name: String = (0..4)
            .map(|_| {
                random
                    .choice("=+-@' \t\r\n\",;é".chars().collect::<Vec<_>>())
                    .unwrap()
            })
            .collect();
        let part = json!({
            "name": if n % 2 == 0 { format!("{name}x") } else { format!("x{name}") }, "sku": format!("00{n}"), "unit_price": format!("-{n}.5"), "stock": -n,
            "fragile": n % 2 == 0, "made_on": "2027-01-02", "sold_at": "2027-01-02T03:04:05.678Z", "specs": if n % 2 == 0 { json!({ "a": [n] }) } else { json!("=1") },
        });
        app.admin.call("cmd:part.create", part).await.ok();
    }
    for format in ["csv", "jsonl"] {
        let exported = cli
            .run(&["export", "records", "part", "--format", format], "")
            .await;
        assert!(!exported.contains("margin"));
        let (other, other_cli) = start(Backend::Sqlite).await;
        other_cli
            .run(
                &["import", "records", "part", "-", "--format", format],
                &exported,
            )
            .await;
        assert_eq!(parts(&other, &INPUTS).await, parts(&app, &INPUTS).await);
    }
    cli.run(&["export", "records", "part", "--out", "parts.csv"], "")
        .await;
    let cells: Vec<_> = csv::Reader::from_path(cli.path("parts.csv"))
        .unwrap()
        .into_records()
        .map(|row| row.unwrap()[1].to_owned())
        .collect();
    assert!(
        cells.len() == 60
            && !cells
                .iter()
                .any(|cell| cell.starts_with(['=', '+', '-', '@', '\t', '\r']))
    );
}
