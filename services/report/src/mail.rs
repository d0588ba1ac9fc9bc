//! Sending the report by SMTP.

use factwarden_core::{Code, Result, error::Context, pattern};
use factwarden_models::net::is_loopback;
use lettre::{
    Message, SmtpTransport, Transport,
    address::Envelope,
    message::{Mailbox, Mailboxes, MultiPart},
};

use crate::{Report, ReportSettings};

const NOT_SENT: &str = "the mail was not sent";

pub struct Mailer {
    transport: SmtpTransport,
    from: Mailbox,
    to: Mailboxes,
}

impl Mailer {
    /// Returns `None` if mail is not configured.
    pub fn new(settings: &ReportSettings) -> Result<Option<Self>> {
        let (url, from, to) = match (&settings.smtp_url, &settings.from, &settings.to) {
            (None, None, None) => return Ok(None),
            (Some(url), Some(from), Some(to)) if !to.trim().is_empty() => (url, from, to),
            _ => {
                return Err(Code::InvalidSetting
                    .error("mail needs all of FACTWARDEN_SMTP_URL, FACTWARDEN_REPORT_FROM and FACTWARDEN_REPORT_TO"));
            }
        };
        let forms =
            "smtp_url must be smtps://USER:PASSWORD@HOST, smtp://USER:PASSWORD@HOST?tls=required or smtp://HOST:PORT";
        Ok(Some(Self {
            transport: SmtpTransport::from_url(url).context(Code::InvalidSetting, forms)?.build(),
            from: from.trim().parse().context(Code::InvalidSetting, "report_from")?,
            to: to.replace(';', ",").trim().trim_end_matches(',').parse().context(Code::InvalidSetting, "report_to")?,
        }))
    }

    /// Returns a warning if the settings would send a password over the network without encryption.
    pub fn warning(settings: &ReportSettings) -> Option<&'static str> {
        let url = settings.smtp_url.as_deref().filter(|url| !is_loopback(url))?;
        (pattern!(r"(?i)^smtp://[^/?]*:[^/?]*@").is_match(url) && !pattern!(r"[?&]tls=required").is_match(url))
            .then_some(
                "smtp_url has a password that may be sent without encryption; add ?tls=required, or use smtps://",
            )
    }

    /// Returns a line for each recipient whom the server refused. It fails only if nobody got the report.
    pub fn send(&self, report: &Report) -> Result<Vec<String>> {
        let message =
            self.to.iter().cloned().fold(Message::builder().from(self.from.clone()), |message, to| message.to(to));
        let parts = MultiPart::alternative_plain_html(report.text.clone(), report.html.clone());
        let message = message
            .subject(&report.subject)
            .message_id(None)
            .multipart(parts)
            .context(Code::Internal, "writing the mail")?;
        let everyone = message.envelope();
        let refusal = match self.transport.send(&message) {
            Err(error) if error.status().is_some() && everyone.to().len() > 1 => error,
            sent => return sent.map(|_| Vec::new()).context(Code::Unreachable, NOT_SENT),
        };
        // lettre gives up on a message at the first refused recipient, so each is tried alone.
        let mut refused = Vec::new();
        for to in everyone.to() {
            let one = Envelope::new(everyone.from().cloned(), vec![to.clone()]).context(Code::Internal, NOT_SENT)?;
            let failure = self.transport.send_raw(&one, &message.formatted()).err();
            refused.extend(failure.map(|error| format!("the report did not reach {to}: {error}")));
        }
        if refused.len() < everyone.to().len() {
            Ok(refused)
        } else {
            Err(refusal).context(Code::Unreachable, NOT_SENT)
        }
    }
}
