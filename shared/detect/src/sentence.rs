//! A sentence with its title, headings and context, and the text that the models are given for it.

use factwarden_core::text::{Alias, ParsedDocument, Passage, PassageKind, Span, Statement, lexicon};

/// A longer sentence usually names its own subject, so the models are not given the sentence before it.
const SELF_CONTAINED_WORDS: usize = 20;
/// These limit the words of context, the words of each title or heading, and the number of headings in a model's input.
const CONTEXT_WORDS: usize = 24;
const HEADING_WORDS: usize = 12;
const HEADINGS: usize = 2;
/// A pronoun among a sentence's first few terms is taken for its subject.
const SUBJECT_TERMS: usize = 4;

/// A passage of a document: a sentence, a table's row or a heading.
#[derive(Debug, Clone, Copy)]
pub struct Sentence<'a> {
    parsed: &'a ParsedDocument,
    at: usize,
}

/// A model's input: `Title > Heading | context | sentence`, without any missing parts. The models are trained on this
/// form.
pub struct Input<'a> {
    pub text: String,
    pub(crate) context: Option<Part<'a>>,
    pub(crate) sentence: Part<'a>,
}

/// A passage, or some of it, inside an [`Input`].
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub of: Sentence<'a>,
    pub in_input: Span,
    /// The offset at which this part starts in the passage's own text.
    pub offset: usize,
}

impl<'a> Sentence<'a> {
    /// Returns `None` if the document has no passage at that index.
    pub fn new(parsed: &'a ParsedDocument, at: usize) -> Option<Self> {
        (at < parsed.passages.len()).then_some(Self { parsed, at })
    }

    pub fn all(parsed: &'a ParsedDocument) -> impl Iterator<Item = Self> {
        (0..parsed.passages.len()).map(move |at| Self { parsed, at })
    }

    pub fn at(self) -> usize {
        self.at
    }

    pub fn passage(self) -> &'a Passage {
        &self.parsed.passages[self.at]
    }

    pub fn text(self) -> &'a str {
        &self.passage().text
    }

    pub fn statement(self) -> &'a Statement {
        self.passage().statement()
    }

    pub fn title(self) -> Option<&'a str> {
        self.parsed.title.as_deref()
    }

    /// For a row, how many of its leading cells tell it from the other rows of its table.
    pub fn key_length(self) -> usize {
        self.parsed.key_length(self.at)
    }

    /// Its nearest heading, or else the title.
    pub fn section(self) -> Option<&'a str> {
        self.parsed.section(self.passage())
    }

    /// Whether both documents have a title, and the two differ.
    pub fn has_another_title_than(self, other: Self) -> bool {
        self.title().zip(other.title()).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// The other names that its document gives to things.
    pub fn aliases(self) -> &'a [Alias] {
        self.parsed.aliases()
    }

    /// The targets of all the links in its document.
    pub fn links_of_document(self) -> impl Iterator<Item = &'a String> {
        self.parsed.passages.iter().flat_map(|passage| &passage.links)
    }

    pub fn is_in_the_document_of(self, other: Self) -> bool {
        std::ptr::eq(self.parsed, other.parsed)
    }

    pub fn is_question(self) -> bool {
        self.passage().kind == PassageKind::Question && self.text().trim_end_matches(['.', '!']).ends_with('?')
    }

    pub fn next(self) -> Option<Self> {
        Self::new(self.parsed, self.at + 1)
    }

    pub fn previous(self) -> Option<Self> {
        Self::new(self.parsed, self.at.checked_sub(1)?)
    }

    /// A heading that is a question has the kind `Question`, so checking the kind alone is not enough.
    fn is_heading(self) -> bool {
        let heads = |next: Self| next.passage().headings.last().is_some_and(|heading| heading == self.text());
        self.passage().kind == PassageKind::Heading
            || self.title() == Some(self.text())
            || self.next().is_some_and(heads)
    }

    /// Whether the sentence needs its context: it answers a question, continues a lead-in, or has a pronoun as subject.
    pub fn leans_on_context(self) -> bool {
        self.previous().is_some_and(|it| it.passage().kind == PassageKind::Question)
            || self.passage().lead_in.is_some()
            || self.has_pronoun_subject()
    }

    fn has_pronoun_subject(self) -> bool {
        let opening = self.statement().terms.iter().take(SUBJECT_TERMS);
        opening.into_iter().any(|term| !term.is_content() && lexicon::is_pronoun(&term.key))
    }

    /// Returns the one earlier passage that helps most to understand this sentence, if there is one.
    pub fn context(self) -> Option<Self> {
        if self.is_heading() || self.passage().kind == PassageKind::Row {
            return None;
        }
        let previous = self.previous().filter(|it| !it.is_heading() && it.passage().kind != PassageKind::Code);
        let is_short = self.text().split(' ').count() <= SELF_CONTAINED_WORDS;
        let explains = |previous: &Self| {
            let same_paragraph = previous.passage().block == self.passage().block;
            previous.passage().kind == PassageKind::Question
                || same_paragraph && (is_short || self.has_pronoun_subject())
        };
        let lead_in = || Self::new(self.parsed, self.passage().lead_in?).filter(|it| !it.is_heading());
        previous.filter(explains).or_else(lead_in).or(previous.filter(|_| self.has_pronoun_subject()))
    }

    /// Joins the title and the nearest headings, with `gloss` as one more heading.
    fn scope(self, gloss: Option<&str>) -> String {
        // A heading gets no headings as scope, because those that its passage lists may be its siblings.
        let headings = if self.is_heading() { &[] } else { &self.passage().headings[..] };
        let nearest = headings[headings.len().saturating_sub(HEADINGS)..].iter().map(String::as_str);
        let mut lines: Vec<&str> =
            self.title().into_iter().chain(nearest).chain(gloss).filter(|line| *line != self.text()).collect();
        lines.dedup();
        lines.iter().map(|line| first_words(line, HEADING_WORDS).of(line)).collect::<Vec<_>>().join(" > ")
    }

    pub fn input(self) -> Input<'a> {
        self.glossed_input(None)
    }

    pub(crate) fn glossed_input(self, gloss: Option<&str>) -> Input<'a> {
        self.input_with(gloss, self.context())
    }

    pub fn input_without_context(self) -> Input<'a> {
        self.input_with(None, None)
    }

    pub(crate) fn input_with(self, gloss: Option<&str>, context: Option<Self>) -> Input<'a> {
        // A `|` in the document is replaced, so that it cannot be mistaken for the input's separator.
        let mut text = self.scope(gloss).replace('|', "/");
        let mut push = |of: Self, words: Span| {
            text += if text.is_empty() { "" } else { " | " };
            let start = text.len();
            text += &words.of(of.text()).replace('|', "/");
            Part { of, in_input: (start..text.len()).into(), offset: words.start }
        };
        let context = context.map(|context| {
            // Keep the start of a statement, where its subject is, but the end of a question or lead-in.
            let cut = if context.text().ends_with([':', '?']) { last_words } else { first_words };
            push(context, cut(context.text(), CONTEXT_WORDS))
        });
        let sentence = push(self, (0..self.text().len()).into());
        Input { text, context, sentence }
    }
}

fn first_words(text: &str, count: usize) -> Span {
    (0..text.match_indices(' ').nth(count - 1).map_or(text.len(), |(at, _)| at)).into()
}

fn last_words(text: &str, count: usize) -> Span {
    (text.rmatch_indices(' ').nth(count - 1).map_or(0, |(at, _)| at + 1)..text.len()).into()
}
