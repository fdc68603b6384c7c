//! The operators that need no history. A negated operator is its positive one under a `not`.

mod flatten;
mod pattern;
mod text;
mod time;

use std::ops::{Bound, RangeBounds};

use jiff::tz::TimeZone;
use swytchcode_json::Json;

use self::text::TextCheck;
use self::time::TimeCheck;
use crate::call::{Item, Scalar, Value, Walker};
use crate::condition::Truth;
use crate::decimal::Decimal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Equals,
    In,
    Above,
    AtLeast,
    Below,
    AtMost,
    Between,
    Before,
    After,
    Contains,
    StartsWith,
    EndsWith,
    Matches,
    Exists,
    Empty,
}

impl Operator {
    pub fn reads_objects(self) -> bool {
        matches!(self, Self::Contains | Self::Matches | Self::Exists | Self::Empty)
    }
}

/// Each name, and whether it negates its operator.
pub(crate) const OPERATORS: [(&str, Operator, bool); 21] = [
    ("==", Operator::Equals, false),
    ("!=", Operator::Equals, true),
    (">", Operator::Above, false),
    (">=", Operator::AtLeast, false),
    ("<", Operator::Below, false),
    ("<=", Operator::AtMost, false),
    ("in", Operator::In, false),
    ("not_in", Operator::In, true),
    ("contains", Operator::Contains, false),
    ("not_contains", Operator::Contains, true),
    ("starts_with", Operator::StartsWith, false),
    ("ends_with", Operator::EndsWith, false),
    ("matches", Operator::Matches, false),
    ("exists", Operator::Exists, false),
    ("not_exists", Operator::Exists, true),
    ("empty", Operator::Empty, false),
    ("not_empty", Operator::Empty, true),
    ("before", Operator::Before, false),
    ("after", Operator::After, false),
    ("between", Operator::Between, false),
    ("outside", Operator::Between, true),
];

/// What the file says about all of its tests.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dialect {
    /// The file has no `version`, so its patterns expect objects as `map[k:v]`.
    pub is_unversioned: bool,
    pub timezone: Option<TimeZone>,
}

/// An operator with its value.
#[derive(Debug)]
pub(crate) enum Check {
    Exists,
    Empty,
    OneOf(Set),
    Range(Bound<Decimal>, Bound<Decimal>),
    Time(TimeCheck),
    Text(TextCheck),
}

impl Check {
    /// `restricts` says whether the call fares worse when the check holds. The error says what `value` should be, and
    /// never repeats it, since it may come from a variable.
    pub fn new(operator: Operator, value: &Json, dialect: &Dialect, restricts: bool) -> Result<Self, String> {
        use Bound::{Excluded, Included, Unbounded};
        let limit = || number(value).ok_or("must be a number; times take `before` and `after`");
        Ok(match (operator, value) {
            (Operator::Exists, _) => Self::Exists,
            (Operator::Empty, _) => Self::Empty,
            (Operator::Equals, _) => Self::OneOf(
                Set::new(std::slice::from_ref(value), restricts)
                    .ok_or("must be a string, number, boolean or null; a list takes `in` or `not_in`")?,
            ),
            (Operator::In, Json::List(items)) => {
                Self::OneOf(Set::new(items, restricts).ok_or("may hold only strings, numbers, booleans and null")?)
            }
            (Operator::In, _) => return Err("must be a list".to_owned()),
            (Operator::Above, _) => Self::Range(Excluded(limit()?), Unbounded),
            (Operator::AtLeast, _) => Self::Range(Included(limit()?), Unbounded),
            (Operator::Below, _) => Self::Range(Unbounded, Excluded(limit()?)),
            (Operator::AtMost, _) => Self::Range(Unbounded, Included(limit()?)),
            (Operator::Before, _) => Self::Time(TimeCheck::before(value, dialect)?),
            (Operator::After, _) => Self::Time(TimeCheck::after(value, dialect)?),
            (Operator::Between, _) => Self::between(value, dialect)?,
            (Operator::Contains | Operator::StartsWith | Operator::EndsWith | Operator::Matches, _) => {
                Self::Text(TextCheck::new(operator, value, dialect)?)
            }
        })
    }

    fn between(value: &Json, dialect: &Dialect) -> Result<Self, String> {
        let ends = if let Json::List(ends) = value { ends.as_slice() } else { &[] };
        let [from, to] = ends else { return Err("must be a list of two numbers or two times".to_owned()) };
        match number(from).zip(number(to)) {
            Some((from, to)) if from > to => Err("must have its lower end first".to_owned()),
            Some((from, to)) => Ok(Self::Range(Bound::Included(from), Bound::Included(to))),
            None => TimeCheck::between(from, to, dialect).map(Self::Time),
        }
    }

    /// Does the costly part of reading a pattern, which is left until a call needs it.
    pub fn compile(&self) -> Result<(), String> {
        if let Self::Text(check) = self { check.compile() } else { Ok(()) }
    }

    /// Whether an array is one value to it.
    pub fn takes_arrays_whole(&self) -> bool {
        matches!(self, Self::Exists | Self::Empty) || matches!(self, Self::Text(check) if check.is_contains())
    }

    /// What a value must be for the check to have an answer.
    pub fn needs(&self) -> &'static str {
        match self {
            Self::Range(..) => "a number",
            Self::Time(_) => "an RFC 3339 time",
            _ => "readable",
        }
    }

    /// Judges one value, or all the items of one array if it [takes arrays whole](Self::takes_arrays_whole).
    pub fn judge(&self, values: &[Value<'_>], restricts: bool, walker: &Walker) -> Truth {
        let Some(value) = values.first().filter(|value| !matches!(value.item, Item::Unreadable)) else {
            return Truth::Unknown;
        };
        match self {
            Self::Exists => (!value.is_absent()).into(),
            Self::Empty => values.iter().all(is_empty).into(),
            Self::OneOf(set) => value.scalar().is_some_and(|scalar| set.has(scalar, restricts)).into(),
            Self::Range(low, high) => {
                value.number().map(|number| (low.as_ref(), high.as_ref()).contains(number)).into()
            }
            Self::Time(check) => value.scalar().and_then(|scalar| check.holds(scalar.text)).into(),
            Self::Text(check) => check.holds(values, restricts, walker).into(),
        }
    }
}

pub(crate) fn number(value: &Json) -> Option<Decimal> {
    Decimal::read(value.as_scalar_text()?).map(|(number, _)| number)
}

fn is_empty(value: &Value<'_>) -> bool {
    match &value.item {
        Item::Missing | Item::Unreadable => true,
        Item::Scalar(scalar) => scalar.text.is_empty(),
        Item::Object(object, _) => object.as_object().is_some_and(|members| members.is_empty()),
    }
}

/// Scalars, sorted so that a long list costs little.
#[derive(Debug)]
pub(crate) struct Set {
    texts: Vec<String>,
    numbers: Vec<Decimal>,
}

impl Set {
    fn new(items: &[Json], restricts: bool) -> Option<Self> {
        let mut texts =
            items.iter().map(|item| item.as_scalar_text().map(str::to_owned)).collect::<Option<Vec<_>>>()?;
        let mut numbers: Vec<_> =
            texts.iter().filter_map(|text| Scalar::new(text).identity(restricts).cloned()).collect();
        texts.sort();
        numbers.sort();
        Some(Self { texts, numbers })
    }

    fn has(&self, scalar: &Scalar<'_>, restricts: bool) -> bool {
        match scalar.identity(restricts) {
            Some(number) => self.numbers.binary_search(number).is_ok(),
            // Equality looks at the lengths first, which order cannot.
            None if self.texts.len() <= 8 => self.texts.iter().any(|text| text == scalar.text),
            None => self.texts.binary_search_by(|text| text.as_str().cmp(scalar.text)).is_ok(),
        }
    }
}
