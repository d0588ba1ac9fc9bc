//! Converts e-mail. Every alternative of the body is read, since a person sees one and a model may be given another.

use factwarden_core::{Result, document::Format};
use mail_parser::{MessageParser, MimeHeaders, PartType};

use super::{BAD, Converted, Part, convert, convert_inner};

pub fn read(bytes: &[u8], depth: usize, converted: &mut Converted) -> Result<()> {
    let mail = MessageParser::default().parse(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let mail = mail.filter(|mail| depth > 0 || mail.from().is_some() || mail.subject().is_some());
    let mail = mail.ok_or_else(|| BAD.error("this is not an e-mail: it has no From or Subject header"))?;
    converted.title = mail.subject().map(str::to_owned);
    converted.notes.extend(mail.headers_raw().map(|(_, value)| value.to_owned()));
    converted.notes.extend(mail.from().and_then(|from| from.first()?.name()).map(str::to_owned));
    let mut attachments = 0;
    for part in &mail.parts {
        if part.is_encoding_problem {
            return Err(BAD.error("the e-mail is damaged: a part is cut off, or is not in its declared encoding"));
        }
        let name = part.attachment_name();
        let attached = match &part.body {
            PartType::Multipart(_) => continue,
            PartType::Text(text) | PartType::Html(text) if name.is_none() => {
                let format = if part.is_text_html() { Format::Html } else { Format::Text };
                converted.add("", Part::Source(format, text.to_string()))?;
                continue;
            }
            PartType::Message(inner) => convert(Format::Email, inner.raw_message(), depth + 1),
            _ => convert_inner(name.unwrap_or_default(), part.contents(), depth),
        };
        attachments += 1;
        converted.notes.extend(name.map(str::to_owned));
        let number = format!("attachment {attachments}");
        converted.include(attached, &name.map_or(number.clone(), |name| format!("attachment {name:.100}")), &number)?;
    }
    Ok(())
}
