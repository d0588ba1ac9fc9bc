//! Units, each with its size in the base unit of its dimension.

use super::phrase;
use crate::text::tokens::Token;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    Count,
    Rank,
    Percent,
    Duration,
    /// The time between repetitions: "weekly", "every two years".
    Period,
    Mass,
    Length,
    Area,
    Volume,
    Speed,
    Pressure,
    Power,
    Data,
    Celsius,
    Fahrenheit,
    Money(&'static str),
}

use Dimension::*;

pub const DAY: f64 = 86_400.0;
pub const YEAR: f64 = 365.0 * DAY;

const UNITS: &[(Dimension, f64, &str)] = &[
    (Percent, 1.0, "%|percent|per cent|процент|процента|процентов"),
    (Duration, 0.001, "ms|millisecond|milliseconds"),
    (Duration, 1.0, "sec|secs|second|seconds|секунд|секунды"),
    (Duration, 60.0, "min|mins|minute|minutes|минут|минуты|минуту"),
    (Duration, 3600.0, "h|hr|hrs|hour|hours|час|часа|часов"),
    (Duration, DAY, "day|days|calendar day|calendar days|день|дня|дней|суток"),
    (Duration, 7.0 * DAY, "week|weeks|неделя|недели|недель|неделю"),
    (Duration, YEAR / 12.0, "month|months|месяц|месяца|месяцев"),
    (Duration, YEAR, "year|years|yr|yrs|год|года|лет"),
    (Duration, 10.0 * YEAR, "decade|decades"),
    (Mass, 1e-6, "mcg|μg|microgram|micrograms|мкг"),
    (Mass, 1e-3, "mg|milligram|milligrams|мг"),
    (Mass, 1.0, "g|gram|grams|грамм|грамма|граммов"),
    (Mass, 1e3, "kg|kilo|kilos|kilogram|kilograms|кг|килограмм|килограмма|килограммов"),
    (Mass, 1e6, "tonne|tonnes|ton|tons|metric tons|тонн|тонны|тонна"),
    (Mass, 453.592_37, "lb|lbs"),
    (Mass, 28.349_523_125, "oz|ounce|ounces"),
    (Length, 1e-3, "mm|millimetre|millimetres|millimeter|millimeters|мм"),
    (Length, 1e-2, "cm|centimetre|centimetres|centimeter|centimeters|см"),
    (Length, 1.0, "m|metre|metres|meter|meters|м|метр|метра|метров"),
    (Length, 1e3, "km|kilometre|kilometres|kilometer|kilometers|км|километр|километра|километров"),
    (Length, 0.0254, "inch|inches"),
    (Length, 0.3048, "ft|foot|feet|футов"),
    (Length, 0.9144, "yd|yard|yards|ярдов"),
    (Length, 1609.344, "mi|mile|miles|миль|мили"),
    (Area, 1.0, "m2|sq m|square metres|square meters"),
    (Area, 1e6, "km2|sq km|square kilometres|square kilometers"),
    (Area, 0.092_903_04, "sq ft|square feet"),
    (Area, 2_589_988.110_336, "sq mi|square mile|square miles"),
    (Area, 1e4, "ha|hectare|hectares|га"),
    (Area, 4_046.856_422_4, "acre|acres"),
    (Volume, 1e-3, "ml|millilitres|milliliters|мл"),
    (Volume, 1.0, "l|litre|litres|liter|liters|л|литра|литров"),
    (Speed, 1.0, "km / h|kph|км / ч"),
    (Speed, 1.609_344, "mph|miles per hour"),
    (Pressure, 1.0, "bar|бар"),
    (Pressure, 0.01, "kpa"),
    (Pressure, 0.068_947_57, "psi"),
    (Power, 1.0, "w|watt|watts|вт"),
    (Power, 1e3, "kw|kilowatt|kilowatts|квт"),
    (Data, 1e3, "kb|kilobytes|кб"),
    (Data, 1e6, "mb|megabytes|мб"),
    (Data, 1e9, "gb|gigabytes|гб"),
    (Data, 1e12, "tb|terabytes|тб"),
    (Data, 1_048_576.0, "mib"),
    (Data, 1_073_741_824.0, "gib"),
    (Celsius, 1.0, "° c|degrees celsius|° с"),
    (Fahrenheit, 1.0, "° f|degrees fahrenheit"),
    (Money("USD"), 1.0, "$|us $|usd|dollar|dollars|us dollars|доллар|доллара|долларов"),
    (Money("USD"), 0.01, "cent|cents"),
    (Money("EUR"), 1.0, "€|eur|euro|euros|евро"),
    (Money("GBP"), 1.0, "£|gbp|pounds sterling"),
    (Money("RUB"), 1.0, "₽|rub|rubles|roubles|руб|рубль|рубля|рублей"),
    (Money("JPY"), 1.0, "¥|jpy|yen"),
    (Money("INR"), 1.0, "₹|inr|rupees"),
    (Money("CHF"), 1.0, "chf"),
];

#[derive(Debug, Clone, Copy)]
pub struct Unit {
    pub dimension: Dimension,
    pub size: f64,
    pub tokens: usize,
}

pub fn read(tokens: &[Token<'_>]) -> Option<Unit> {
    let unit = |&(dimension, size, names): &(Dimension, f64, &str)| {
        Some(Unit { dimension, size, tokens: phrase(tokens, names)? })
    };
    UNITS.iter().filter_map(unit).max_by_key(|unit| unit.tokens)
}

/// Parses a currency that is written before its amount, as in "$5".
pub fn currency(tokens: &[Token<'_>]) -> Option<Unit> {
    phrase(tokens, "$|us $|usd|€|eur|£|gbp|₽|¥|₹|chf").and_then(|_| read(tokens))
}
