//! What a counting run found of one quantity.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Up to here, a whole number is written without a fraction or an exponent.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// In JSON it is left out, `null` or a number.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Count {
    #[default]
    NotTried,
    Unknown,
    Is(f64),
}

impl Count {
    pub fn get(self) -> Option<f64> {
        match self {
            Self::Is(value) => Some(value),
            Self::NotTried | Self::Unknown => None,
        }
    }

    pub fn was_not_tried(&self) -> bool {
        *self == Self::NotTried
    }
}

impl From<Option<f64>> for Count {
    fn from(value: Option<f64>) -> Self {
        value.map_or(Self::Unknown, Self::Is)
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.get() {
            Some(value) if value.fract() == 0.0 && value.abs() <= LARGEST_EXACT => {
                serializer.serialize_i64(value as i64)
            }
            value => value.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Self::from)
    }
}
