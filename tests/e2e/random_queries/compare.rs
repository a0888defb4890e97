//! Asks Aura and SQLite the same question, and holds the answers against each other.

use super::dice::Dice;
use super::mirror::{Mirror, Reader, without_titles_of_people};
use super::models::Kind;
use super::questions::{Call, Question};
use super::sql::{Columns, Names, Table, Translator, items, text};
use super::terms::Term;
use serde_json::{Value, json};

const MOST_PAGES: usize = 3;
/// The column that SQL gives a row's place in. Rows with the same one may come in any order.
const PLACE: &str = "place";

#[derive(Debug, Default)]
pub struct Tally {
    pub calls: usize,
    refusals: usize,
    pub rows: usize,
    included_rows: usize,
}

/// The SQL for the records of a query or an `include`.
struct Listing {
    table: Table,
    columns: Columns,
    filter: String,
    order: String,
}

enum Expected {
    Groups(Vec<Value>),
    /// With the listing of each `include`, and its reference.
    Records(Listing, Vec<(Listing, Term)>),
}

pub async fn check(
    mirror: &Mirror<'_>,
    reader: &Reader,
    question: &Question,
    mut call: Call,
    dice: &mut Dice,
    tally: &mut Tally,
) {
    let mut translator = Translator::new(
        mirror.schema,
        reader.name,
        reader.sees_hidden_fields,
        &question.arguments,
    );
    let expected = Expected::of(mirror, &mut translator, question, call.is_named);
    call.arguments["limit"] = json!(dice.pick(&[1, 2, 5, 20, 60]));
    call.arguments["with_total"] = dice.percent(40).into();
    let asked = format!(
        "{} asked {} with {}, which is {}",
        reader.name, call.tool, call.arguments, question.body
    );
    tally.calls += 1;
    if translator.is_forbidden {
        let answer = reader.user.call(&call.tool, call.arguments).await;
        assert_eq!(answer.json["error"]["code"], "forbidden", "{asked}");
        tally.refusals += 1;
        return;
    }

    let pages = first_pages(reader, &call, &asked).await;
    // Near spellings are tried only if nothing is found, and SQL has none.
    if pages[0]["approximate"] == true {
        let table = translator.table(question.model);
        let exact = Listing::of(&mut translator, table, &question.body, true);
        assert_eq!(exact.ids(mirror, "TRUE"), Vec::<Value>::new(), "{asked}");
        return;
    }
    let mut places = expected.places(mirror);
    let rows: Vec<_> = pages.iter().flat_map(|page| items(&page["rows"])).collect();
    check_counts(&call, &pages, rows.len(), places.len(), &asked);
    for (at, row) in rows.into_iter().enumerate() {
        let mut row = without_titles_of_people(row);
        if let Expected::Records(listing, includes) = &expected {
            for (include, sql) in items(&question.body["include"]).iter().zip(includes) {
                let members = row.as_object_mut().unwrap();
                let included = members.remove(text(&include["as"])).unwrap();
                check_included(mirror, sql, include, &row["id"], &included, &asked);
                tally.included_rows += items(&included["rows"]).len();
            }
            assert_eq!(row, listing.row(mirror, &row["id"]), "{asked}");
            row = json!({ "id": row["id"] });
        }
        take_place(&mut places[at..], row, &asked);
        tally.rows += 1;
    }
}

async fn first_pages(reader: &Reader, call: &Call, asked: &str) -> Vec<Value> {
    let mut arguments = call.arguments.clone();
    let mut pages = Vec::new();
    loop {
        let page = reader.user.rest(&call.tool, arguments.clone()).await.json;
        assert!(page["error"].is_null(), "{asked}: {page}");
        arguments["cursor"] = page["next_cursor"].clone();
        pages.push(page);
        if arguments["cursor"].is_null() || pages.len() == MOST_PAGES {
            return pages;
        }
    }
}

fn check_counts(call: &Call, pages: &[Value], shown: usize, total: usize, asked: &str) {
    for page in pages {
        if call.arguments["with_total"] == true || !page["total"].is_null() {
            assert_eq!(page["total"], total, "{asked}");
        }
    }
    if pages.last().unwrap()["next_cursor"].is_null() {
        assert_eq!(shown, total, "{asked}");
    } else {
        assert!(shown < total, "{asked}: a cursor after all {total} rows");
    }
}

/// Asserts that `row` is the first of `places`, or shares its place, and moves it to the front.
fn take_place(places: &mut [Value], mut row: Value, asked: &str) {
    row[PLACE] = places[0][PLACE].clone();
    let Some(found) = places.iter().position(|other| *other == row) else {
        panic!("{asked}: Aura has {row}, where SQL has {}", places[0]);
    };
    places.swap(0, found);
}

fn check_included(
    mirror: &Mirror<'_>,
    (listing, by): &(Listing, Term),
    include: &Value,
    parent: &Value,
    included: &Value,
    asked: &str,
) {
    let ids = listing.ids(mirror, &format!("{} = '{}'", by.sql, text(parent)));
    let first = ids.iter().take(include["limit"].as_u64().unwrap() as usize);
    let expected: Vec<_> = first.map(|row| listing.row(mirror, &row["id"])).collect();
    let rows = items(&included["rows"]).iter();
    let rows: Vec<_> = rows.map(without_titles_of_people).collect();
    assert_eq!(rows, expected, "{asked}");
    assert_eq!(included["total"], ids.len(), "{asked}");
}

fn place_column(order: &str) -> (String, Term) {
    let place = format!("rank() OVER (ORDER BY {order})");
    (PLACE.into(), Term::new(place, Kind::INTEGER))
}

impl Expected {
    fn of(
        mirror: &Mirror<'_>,
        translator: &mut Translator<'_>,
        question: &Question,
        is_named: bool,
    ) -> Self {
        let body = &question.body;
        let table = translator.table(question.model);
        if body["group_by"].is_array() {
            return Self::Groups(groups(mirror, translator, &table, body));
        }
        let mut includes = Vec::new();
        for include in items(&body["include"]) {
            let child = translator.table(mirror.schema.position(&include["model"]));
            let by = translator.path(&child, text(&include["by"]));
            includes.push((Listing::of(translator, child, include, is_named), by));
        }
        Self::Records(Listing::of(translator, table, body, is_named), includes)
    }

    /// Each group, or the id of each record, with its place.
    fn places(&self, mirror: &Mirror<'_>) -> Vec<Value> {
        match self {
            Self::Groups(rows) => rows.clone(),
            Self::Records(listing, _) => listing.ids(mirror, "TRUE"),
        }
    }
}

fn groups(
    mirror: &Mirror<'_>,
    translator: &mut Translator<'_>,
    table: &Table,
    body: &Value,
) -> Vec<Value> {
    let mut inner = Columns::new();
    for key in items(&body["group_by"]).iter().map(text) {
        inner.push((key.into(), translator.group_key(table, key)));
    }
    let keys = inner.len();
    for (name, aggregate) in body["aggregates"].as_object().into_iter().flatten() {
        inner.push((name.clone(), translator.aggregate(table, aggregate)));
    }
    let mut selected = Vec::new();
    let mut columns = Columns::new();
    for (at, (label, term)) in inner.into_iter().enumerate() {
        selected.push(format!("{} AS c{at}", term.sql));
        columns.push((label, Term::new(format!("c{at}"), term.kind)));
    }
    let filter = translator.filter(table, body);
    let selected = selected.join(", ");
    let mut grouped = format!("SELECT {selected} FROM {} WHERE {filter}", table.source);
    if keys > 0 {
        let names: Vec<_> = (0..keys).map(|at| format!("c{at}")).collect();
        grouped += &format!(" GROUP BY {}", names.join(", "));
    }

    let having = translator.all(Names::Group(&columns), &body["having"]);
    let sort = [items(&body["sort"]), items(&body["group_by"])].concat();
    let mut order = translator.sort(Names::Group(&columns), &sort);
    order.push("NULL".into());
    columns.extend(translator.titles(&columns));
    columns.push(place_column(&order.join(", ")));
    let last = columns.len();
    let rest = format!("FROM ({grouped}) WHERE {having} ORDER BY {last}");
    mirror.select(&columns, &rest)
}

impl Listing {
    fn of(translator: &mut Translator<'_>, table: Table, body: &Value, is_named: bool) -> Self {
        let mut sort = items(&body["sort"]).to_vec();
        // Ties go by id, in the direction of the last key. A keyword has an order of its own, which is not checked.
        match sort.last() {
            Some(last) if text(last).starts_with('-') => sort.push("-id".into()),
            None if body["keyword"].is_string() => {}
            _ => sort.push("id".into()),
        }
        let mut order = translator.sort(Names::Record(&table), &sort);
        order.push("NULL".into());
        let mut columns = translator.columns(&table, &body["fields"], is_named);
        columns.extend(translator.titles(&columns));
        Self {
            columns,
            filter: translator.filter(&table, body),
            order: order.join(", "),
            table,
        }
    }

    /// Those of the matches that also meet `further`, each with its place.
    fn ids(&self, mirror: &Mirror<'_>, further: &str) -> Vec<Value> {
        let Table { alias, source, .. } = &self.table;
        let id = Term::new(format!("{alias}.id"), Kind::Id);
        let columns = vec![("id".into(), id), place_column(&self.order)];
        let rest = format!(
            "FROM {source} WHERE {further} AND {} ORDER BY 2",
            self.filter
        );
        mirror.select(&columns, &rest)
    }

    /// Null if the reader does not see it.
    fn row(&self, mirror: &Mirror<'_>, id: &Value) -> Value {
        let Table { alias, source, .. } = &self.table;
        let rest = format!("FROM {source} WHERE {alias}.id = '{}'", text(id));
        let mut rows = mirror.select(&self.columns, &rest);
        rows.pop().unwrap_or(Value::Null)
    }
}
