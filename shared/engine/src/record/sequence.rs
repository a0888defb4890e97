//! Gives a field the next value of its `sequence`.

use crate::access::Access;
use crate::lease::{self, Number};
use aura_catalog::{Field, sequence};
use aura_store::layout;
use aura_types::value::Value;
use aura_types::{Error, ModelId, Result};

pub async fn next(
    access: &Access<'_>,
    model: ModelId,
    field: &Field,
    pattern: &str,
) -> Result<(Value, Number)> {
    let key = layout::sequence(access.tenant(), model, field.slot);
    let number = lease::take(access.instance(), access.reader(), key).await?;
    let today = access.zone().to_datetime(access.now()).date();
    let text = sequence::format(pattern, number.value(), today).map_err(Error::internal)?;
    let value = field
        .kind()
        .parse(&text.into(), access.zone())
        .map_err(Error::internal)?;
    Ok((value, number))
}
