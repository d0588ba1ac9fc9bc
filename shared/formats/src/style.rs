//! Finds the elements that a page's own styles hide, strike out or raise. Linked style sheets are not loaded.

use factwarden_core::pattern;
use scraper::{ElementRef, Html, Selector};

/// Each rule is tried on each element, so their number is bounded.
const MAX_RULES: usize = 500;

#[derive(Default)]
pub struct Styles {
    hiding: Vec<Selector>,
    striking: Vec<Selector>,
    /// These take the line off an element, or make it invisible.
    unstriking: Vec<Selector>,
    raising: Vec<Selector>,
    /// If the page sets no background at all, white text is invisible.
    has_background: bool,
}

impl Styles {
    pub fn of(page: &Html, source: &str) -> Self {
        let mut styles = Self {
            has_background: pattern!(r"(?i-u)background|bgcolor|stylesheet").is_match(source),
            ..Self::default()
        };
        let sheets = page
            .root_element()
            .descendent_elements()
            .filter(|element| element.value().name() == "style")
            .flat_map(|sheet| sheet.text())
            .collect::<String>();
        // Text that is hidden only in print or at some screen widths is visible elsewhere, so those rules are ignored.
        let sheets = pattern!(r"(?s)/\*.*?\*/|@media[^{]*(?:print|width)[^{]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}")
            .replace_all(&sheets, "");
        let selectors = |applies: &dyn Fn(&str) -> bool| {
            let rules = pattern!(r"([^{}]+)\{([^{}]*)\}").captures_iter(&sheets).filter(|rule| applies(&rule[2]));
            rules.filter_map(|rule| Selector::parse(rule[1].trim()).ok()).take(MAX_RULES).collect()
        };
        styles.hiding = selectors(&|declarations| styles.conceal(declarations));
        Self { striking: selectors(&strikes), unstriking: selectors(&unstrikes), raising: selectors(&raises), ..styles }
    }

    pub fn strike(&self, element: ElementRef<'_>) -> bool {
        let is_struck =
            ["del", "s", "strike"].contains(&element.value().name()) || has(element, &self.striking, strikes);
        is_struck && !has(element, &self.unstriking, unstrikes)
    }

    pub fn raise(&self, element: ElementRef<'_>) -> bool {
        element.value().name() == "sup" || has(element, &self.raising, raises)
    }

    fn conceal(&self, declarations: &str) -> bool {
        let style =
            format!(";{};", declarations.to_lowercase().replace("!important", "").replace(char::is_whitespace, ""));
        let style = pattern!(r"#fff(?:fff)?;|rgb\(255,255,255\);").replace_all(&style, "white;");
        let (text, ground) = (
            pattern!(r";color:([^;]+)").captures(&style),
            pattern!(r";background(?:-color)?:([^;]+)").captures(&style),
        );
        let gone = pattern!(
            r";(?:display:none|visibility:hidden|opacity:0(?:\.0+)?|color:transparent|font-size:(?:0[a-z%]*|[01](?:\.[0-9]+)?p[xt])|(?:left|top|right|text-indent|margin-left):-[0-9]{3,}[a-z]+);"
        );
        gone.is_match(&style)
            || text.is_some_and(|text| {
                ground.map_or(&text[1] == "white" && !self.has_background, |ground| ground[1] == text[1])
            })
    }

    pub fn hide(&self, element: ElementRef<'_>) -> bool {
        element.attr("hidden").is_some()
            || element.attr("style").is_some_and(|style| self.conceal(style))
            || self.hiding.iter().any(|rule| rule.matches(&element))
    }
}

fn strikes(declarations: &str) -> bool {
    pattern!(r"(?i-u)text-decoration(?:-line)?\s*:[a-z ]*line-through").is_match(declarations)
}

fn unstrikes(declarations: &str) -> bool {
    pattern!(r"(?i-u)text-decoration[a-z-]*\s*:[a-z -]*(?:none|transparent|\b0(?:px)?\s*(?:;|$))")
        .is_match(declarations)
}

fn raises(declarations: &str) -> bool {
    pattern!(r"(?i-u)vertical-align\s*:\s*super").is_match(declarations)
}

/// Whether an element's own style, or one of these rules, gives it a property.
fn has(element: ElementRef<'_>, rules: &[Selector], gives: fn(&str) -> bool) -> bool {
    element.attr("style").is_some_and(gives) || rules.iter().any(|rule| rule.matches(&element))
}

/// Whether a hidden element is still meant for people: a menu, tab or dialog, or text for a screen reader.
pub fn is_for_people(element: ElementRef<'_>) -> bool {
    let says_so = |name| {
        element.attr(name).is_some_and(|value| pattern!(r"(?i-u)collaps|accordion|dropdown|menu|modal|dialog|tooltip|tab-?(?:pane|content)|alert|sr-only|screen-?reader|visually-?hidden|preheader").is_match(value))
    };
    ["nav", "details", "dialog"].contains(&element.value().name())
        || element.attr("aria-labelledby").is_some()
        || ["class", "role", "id"].into_iter().any(says_so)
}
