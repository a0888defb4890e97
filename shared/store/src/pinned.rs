//! Pins the positional encodings that stored bytes and keys are made of. A failure here means that old data would
//! be misread: add variants at the end, and give any other change a new version.

use crate::codec::packed;
use aura_types::Id;
use aura_types::value::Value;

#[test]
fn each_kind_of_value_keeps_its_bytes() {
    let id: Id = "01010101-0101-0101-0101-010101010101".parse().unwrap();
    let cases = [
        (Value::Empty, vec![0]),
        (Value::Bool(true), vec![1, 1]),
        (Value::Number("-1.5".parse().unwrap()), vec![2, 29, 1]),
        (Value::Text("é".into()), vec![3, 2, 0xc3, 0xa9]),
        (
            Value::Date("2026-01-02".parse().unwrap()),
            [&[4, 10][..], b"2026-01-02"].concat(),
        ),
        (
            Value::Time("1970-01-01T00:00:00.000001Z".parse().unwrap()),
            vec![5, 0xd0, 0x0f],
        ),
        (Value::Id(id), [&[6, 16][..], &[1; 16]].concat()),
        (Value::Json("{}".into()), vec![7, 2, b'{', b'}']),
        (Value::List(vec![Value::Empty]), vec![8, 1, 0]),
        (
            Value::Object(vec![("a".into(), Value::Empty)]),
            vec![9, 1, 1, b'a', 0],
        ),
    ];
    for (value, bytes) in cases {
        assert_eq!(packed(&value).unwrap(), bytes, "{value:?}");
    }
}
