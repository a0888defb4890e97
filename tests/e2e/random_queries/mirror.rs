//! The same records in a plain SQLite database, with a table of what each reader sees of each model.

use super::models::{COUNT, Kind, Role, Schema};
use super::records::Records;
use super::sql::{Columns, Translator};
use super::terms::Term;
use crate::harness::{TestApp, User};
use rusqlite::Connection;
use serde_json::{Value, json};

/// What the names of the tables with all records start with.
const STORED: &str = "stored";

pub struct Reader {
    pub user: User,
    pub name: &'static str,
    pub sees_hidden_fields: bool,
    is_exempt: [bool; COUNT],
}

impl Reader {
    pub fn admin(app: &TestApp) -> Self {
        Self {
            user: app.admin.clone(),
            name: "admin",
            sees_hidden_fields: true,
            is_exempt: [true; COUNT],
        }
    }

    pub async fn with_role(app: &TestApp, role: &Role) -> Self {
        Self {
            user: app.user(role.code, &[role.code]).await,
            name: role.code,
            sees_hidden_fields: role.sees_hidden_fields,
            is_exempt: role.is_exempt,
        }
    }
}

pub struct Mirror<'a> {
    pub schema: &'a Schema,
    database: Connection,
}

impl<'a> Mirror<'a> {
    pub fn of(schema: &'a Schema, records: &Records, readers: &[Reader]) -> Self {
        let mirror = Self {
            schema,
            database: Connection::open_in_memory().unwrap(),
        };
        for model in 0..COUNT {
            mirror.store(model, &records.stored[model]);
        }
        for model in 0..COUNT {
            for reader in readers {
                mirror.copy_visible(model, reader);
                mirror.empty_hidden_references(model, reader);
            }
        }
        mirror
    }

    fn store(&self, model: usize, records: &[Value]) {
        let model = &self.schema.models[model];
        let table = format!("{STORED}_{}", model.code);
        let codes: Vec<_> = model.fields.iter().map(|field| field.code).collect();
        self.run(&format!("CREATE TABLE {table} ({})", codes.join(", ")));
        for record in records {
            let mut values = Vec::new();
            for field in &model.fields {
                values.push(Term::literal(&record[field.code], field.kind).sql);
            }
            let values = values.join(", ");
            self.run(&format!("INSERT INTO {table} VALUES ({values})"));
        }
        self.run(&format!("CREATE INDEX {table}_id ON {table} (id)"));
    }

    fn copy_visible(&self, at: usize, reader: &Reader) {
        let model = &self.schema.models[at];
        let variables = json!({ "user": reader.user.id() });
        let mut translator = Translator::new(self.schema, STORED, true, &variables);
        let stored = translator.table(at);
        translator.tested = Some(stored.clone());
        let mut rule = translator.filter(&stored, &model.visible);
        if model.visible["via"].is_string() {
            let parents = format!("{}_{}", reader.name, self.schema.models[at - 1].code);
            rule += &format!(" AND (parent IS NULL OR parent IN (SELECT id FROM {parents}))");
        }
        if reader.is_exempt[at] {
            rule = "TRUE".into();
        }
        let table = format!("{}_{}", reader.name, model.code);
        let source = stored.source;
        self.run(&format!(
            "CREATE TABLE {table} AS SELECT * FROM {source} WHERE {rule};
             CREATE INDEX {table}_id ON {table} (id)"
        ));
    }

    fn empty_hidden_references(&self, model: usize, reader: &Reader) {
        let table_of = |at: usize| format!("{}_{}", reader.name, self.schema.models[at].code);
        let table = table_of(model);
        for field in &self.schema.models[model].fields {
            if let Kind::Reference(target) = field.kind {
                let code = field.code;
                let targets = table_of(target);
                self.run(&format!(
                    "UPDATE {table} SET {code} = NULL WHERE {code} NOT IN (SELECT id FROM {targets});
                     CREATE INDEX {table}_{code} ON {table} ({code})"
                ));
            }
        }
    }

    fn run(&self, sql: &str) {
        self.database.execute_batch(sql).expect(sql);
    }

    /// The rows of a `SELECT`, as Aura would show them. `rest` starts at its `FROM`.
    pub fn select(&self, columns: &Columns, rest: &str) -> Vec<Value> {
        let terms: Vec<_> = columns.iter().map(|(_, term)| term.sql.as_str()).collect();
        let sql = format!("SELECT {} {rest}", terms.join(", "));
        let mut statement = self.database.prepare(&sql).expect(&sql);
        let mut found = statement.query([]).unwrap();
        let mut rows = Vec::new();
        while let Some(cells) = found.next().expect(&sql) {
            let mut row = json!({});
            for (at, (label, term)) in columns.iter().enumerate() {
                row[label] = term.shown(cells.get_unwrap(at));
            }
            rows.push(without_titles_of_people(&row));
        }
        rows
    }
}

/// The mirror has no accounts. A person's title is an email or empty, so each such title is left out.
pub fn without_titles_of_people(row: &Value) -> Value {
    let names_a_record = |title: &Value| title.as_str().is_some_and(|text| !text.contains('@'));
    let mut members = row.as_object().unwrap().clone();
    members.retain(|name, value| !name.ends_with("_title") || names_a_record(value));
    members.into()
}
