//! Compiles a command of type `query`: `keyword` searches, and each other argument must equal its field.

use crate::compiler::Compiler;
use crate::input::{KEYWORD, keyword};
use crate::node::Node;
use aura_catalog::{Model, Query, Selection};
use aura_types::value::Param;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::filter::Filter;

impl Compiler<'_> {
    pub(super) fn search(
        &self,
        at: &Node,
        model: &Model,
        params: &mut Vec<Param>,
    ) -> Option<Query> {
        let is_searchable = model.words().is_some();
        if params.is_empty() && is_searchable {
            params.push(keyword());
        }
        let mut query = Query::listing(Selection::of(model.id));
        for param in params {
            if param.code == KEYWORD {
                self.problems.require(
                    at,
                    is_searchable,
                    "`keyword` needs a field that is `searchable`",
                )?;
                query.keyword = Some(argument(param));
            } else {
                let condition = self.equals_field(at, model, param)?;
                query.selection.filter.push(Filter::Field(condition));
            }
        }
        Some(query)
    }

    /// An argument that is compared with a sensitive field becomes sensitive too.
    fn equals_field(
        &self,
        at: &Node,
        model: &Model,
        param: &mut Param,
    ) -> Option<Condition<Expression>> {
        let field = self.field_named(at, model, &param.code)?;
        self.problems.at(at, Op::Eq.operand_kind(field.kind(), 1))?;
        if !field.kind().accepts(param.kind()) {
            return self.problems.refuse(
                at,
                format!("`{}` differs in type from its field", param.code),
            );
        }
        param.sensitive |= field.param.sensitive;
        let operands = vec![argument(param)];
        Some(Condition::new(field.slot, field.kind(), Op::Eq, operands))
    }
}

fn argument(param: &Param) -> Expression {
    Expression::Path {
        root: Root::Input(param.code.clone()),
        through: Vec::new(),
    }
}
