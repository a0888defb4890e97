//! A random app: a chain of models with every kind of field, and their indexes, row rules and roles.

use super::dice::Dice;
use serde_json::{Value, json};

pub const COUNT: usize = 4;
pub const STATES: [&str; 5] = ["open", "Done", "late", "Held", "void"];
/// Each with its minutes ahead of UTC. None changes its clocks, as SQLite knows no zones.
const ZONES: [(&str, i32); 3] = [("UTC", 0), ("Asia/Kolkata", 330), ("America/Bogota", -300)];

const OWN_FIELDS: [(&str, Kind); 5] = [
    ("id", Kind::Id),
    ("version", Kind::INTEGER),
    ("created_at", Kind::Datetime),
    ("updated_at", Kind::Datetime),
    ("created_by", Kind::User),
];
const DECLARED_FIELDS: [(&str, Kind); 13] = [
    ("name", Kind::String),
    ("label", Kind::String),
    ("notes", Kind::Text),
    ("email", Kind::Email),
    ("units", Kind::INTEGER),
    ("size", Kind::INTEGER),
    ("price", Kind::Number { places: 2 }),
    ("flag", Kind::Boolean),
    ("day", Kind::Date),
    ("time", Kind::Datetime),
    ("state", Kind::Enum),
    ("extra", Kind::Json),
    ("owner", Kind::User),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    String,
    Text,
    Email,
    Number {
        places: u32,
    },
    Boolean,
    Date,
    Datetime,
    Enum,
    Json,
    Id,
    User,
    /// To the model at this position.
    Reference(usize),
}

impl Kind {
    pub const INTEGER: Self = Self::Number { places: 0 };

    pub fn is_text(self) -> bool {
        matches!(self, Self::String | Self::Text | Self::Email | Self::Enum)
    }

    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Text | Self::Json)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number { .. })
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Datetime)
    }

    /// Whether a running total can be kept by it.
    pub fn repeats(self) -> bool {
        matches!(
            self,
            Self::Enum | Self::Boolean | Self::Date | Self::User | Self::Reference(_)
        )
    }
}

pub struct Field {
    pub code: &'static str,
    pub kind: Kind,
    pub is_declared: bool,
    pub is_hidden: bool,
    pub is_unique: bool,
    pub is_indexed: bool,
    pub percent_empty: usize,
}

pub struct Model {
    pub code: String,
    pub fields: Vec<Field>,
    /// Its row rule, as a definition has it, or null.
    pub visible: Value,
}

pub struct Role {
    pub code: &'static str,
    pub sees_hidden_fields: bool,
    /// For each model, whether the role is exempt from its row rule.
    pub is_exempt: [bool; COUNT],
}

pub struct Schema {
    pub models: [Model; COUNT],
    pub roles: Vec<Role>,
    zone: &'static str,
    pub minutes_ahead: i32,
}

impl Schema {
    pub fn random(dice: &mut Dice) -> Self {
        let (zone, minutes_ahead) = *dice.pick(&ZONES);
        let models: [Model; COUNT] = std::array::from_fn(|at| Model::random(at, dice));
        // A role cannot have a permission that nothing asks for.
        let hides_field = |model: &Model| model.declared().any(|field| field.is_hidden);
        let has_hidden_fields = models.iter().any(hides_field);
        let has_row_rule = models.each_ref().map(|model| !model.visible.is_null());
        let clerk = Role {
            code: "clerk",
            sees_hidden_fields: false,
            is_exempt: [false; COUNT],
        };
        let senior = Role {
            code: "senior",
            sees_hidden_fields: has_hidden_fields,
            is_exempt: has_row_rule.map(|has_one| has_one && dice.percent(50)),
        };
        Self {
            models,
            roles: vec![clerk, senior],
            zone,
            minutes_ahead,
        }
    }

    pub fn position(&self, code: &Value) -> usize {
        let mut models = self.models.iter();
        models.position(|model| *code == model.code).unwrap()
    }

    /// Each model with a field of `kind`, and that field.
    pub fn fields_of_kind(&self, kind: Kind) -> Vec<(usize, &Field)> {
        let mut found = Vec::new();
        for (at, model) in self.models.iter().enumerate() {
            let fitting = model.fields.iter().filter(|field| field.kind == kind);
            found.extend(fitting.map(|field| (at, field)));
        }
        found
    }

    pub fn definitions(&self) -> Value {
        let models = self.models.iter();
        json!({
            "settings": { "time_zone": self.zone },
            "models": models.clone().map(Model::definition).collect::<Value>(),
            "commands": models.flat_map(Model::commands).collect::<Value>(),
            "roles": self.roles.iter().map(Role::definition).collect::<Value>(),
        })
    }
}

fn model_code(at: usize) -> String {
    format!("m{at}")
}

fn exemption(model: usize) -> String {
    format!("app.{}.read_all", model_code(model))
}

impl Model {
    /// It refers to the model before it, and perhaps to another earlier one and to itself.
    fn random(at: usize, dice: &mut Dice) -> Self {
        let mut declared = DECLARED_FIELDS.to_vec();
        if at > 0 {
            declared.push(("parent", Kind::Reference(at - 1)));
        }
        if at > 0 && dice.percent(50) {
            declared.push(("other", Kind::Reference(dice.within(0..=at - 1))));
        }
        if at == 1 || dice.percent(40) {
            declared.push(("peer", Kind::Reference(at)));
        }
        dice.shuffle(&mut declared);
        let mut fields = Vec::from(OWN_FIELDS.map(|(code, kind)| Field::own(code, kind)));
        for (code, kind) in declared {
            fields.push(Field::random(code, kind, dice));
        }
        Self {
            code: model_code(at),
            fields,
            visible: random_row_rule(at, dice),
        }
    }

    pub fn field(&self, code: &str) -> &Field {
        self.fields.iter().find(|field| field.code == code).unwrap()
    }

    pub fn declared(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.is_declared)
    }

    fn definition(&self) -> Value {
        let mut definition = json!({
            "code": self.code,
            "read_permission": "app.record.read",
            "title_field": "name",
            "fields": self.declared().map(Field::definition).collect::<Value>(),
        });
        if !self.visible.is_null() {
            definition["visible"] = self.visible.clone();
        }
        definition
    }

    fn commands(&self) -> [Value; 3] {
        ["create", "update", "delete"].map(|verb| {
            let mut config = json!({ "type": verb, "permissions": ["app.record.write"] });
            if verb != "delete" {
                config["input_fields"] = self.declared().map(|field| field.code).collect();
            }
            json!({
                "code": format!("{}.{verb}", self.code),
                "model_code": self.code,
                "cmd_risk_level": "L1",
                "execution_config": config,
            })
        })
    }
}

fn random_row_rule(model: usize, dice: &mut Dice) -> Value {
    let conditions = [
        json!({ "field": "owner", "op": "eq", "value": "$user" }),
        json!({ "field": "owner", "op": "ne", "value": "$user" }),
        json!({ "field": "flag", "op": "ne", "value": true }),
        json!({ "field": "state", "op": "eq", "value": "open" }),
        json!({ "field": "state", "op": "not_in", "values": ["Done", "void"] }),
        json!({ "field": "units", "op": "lt", "value": 5 }),
        json!({ "field": "time", "op": "gte", "value": "2026-12-27" }),
        json!({ "field": "notes", "op": "not_null" }),
    ];
    let mut rule = json!({ "unless_permission": exemption(model) });
    let has_conditions = dice.percent(65);
    let has_parent = model > 0 && dice.percent(35);
    if has_conditions {
        rule["where"] = json!([dice.pick(&conditions)]);
    }
    if has_parent {
        rule["via"] = "parent".into();
    }
    if has_conditions || has_parent {
        rule
    } else {
        Value::Null
    }
}

impl Field {
    fn own(code: &'static str, kind: Kind) -> Self {
        Self {
            code,
            kind,
            is_declared: false,
            is_hidden: false,
            is_unique: false,
            is_indexed: false,
            percent_empty: 0,
        }
    }

    fn random(code: &'static str, kind: Kind, dice: &mut Dice) -> Self {
        let may_be_unique = matches!(code, "label" | "email" | "size" | "time");
        let is_reference = matches!(kind, Kind::Reference(_));
        Self {
            code,
            kind,
            is_declared: true,
            is_hidden: code != "name" && dice.percent(6),
            is_unique: may_be_unique && dice.percent(30),
            is_indexed: kind.is_ordered() && !is_reference && dice.percent(45),
            percent_empty: *dice.pick(&[0, 2, 15, 15, 50]),
        }
    }

    fn definition(&self) -> Value {
        let mut definition = type_keys(self.kind);
        definition["code"] = self.code.into();
        definition["indexed"] = self.is_indexed.into();
        definition["unique"] = self.is_unique.into();
        definition["searchable"] = (self.code == "name").into();
        if self.is_hidden {
            definition["read_permission"] = "app.hidden.read".into();
        }
        definition
    }
}

/// How a field or a parameter declares its kind.
pub fn type_keys(kind: Kind) -> Value {
    match kind {
        Kind::INTEGER => json!({ "type": "integer" }),
        Kind::Number { places } => json!({ "type": "decimal", "scale": places }),
        Kind::Enum => json!({ "type": "enum", "values": STATES }),
        Kind::Reference(model) => json!({ "type": "reference", "model": model_code(model) }),
        plain => json!({ "type": format!("{plain:?}").to_lowercase() }),
    }
}

impl Role {
    fn definition(&self) -> Value {
        let mut permissions = vec!["app.record.read".to_owned(), "app.record.write".to_owned()];
        if self.sees_hidden_fields {
            permissions.push("app.hidden.read".into());
        }
        let exempt = (0..COUNT).filter(|model| self.is_exempt[*model]);
        permissions.extend(exempt.map(exemption));
        json!({ "code": self.code, "permissions": permissions })
    }
}
