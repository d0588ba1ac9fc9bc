//! Sending the report by SMTP.

use factwarden_core::{Code, Result, error::Context};
use lettre::{
    Message, SmtpTransport, Transport,
    message::{Mailbox, Mailboxes, MultiPart},
};

use crate::{Report, ReportSettings};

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

    pub fn send(&self, report: &Report) -> Result<()> {
        let message =
            self.to.iter().cloned().fold(Message::builder().from(self.from.clone()), |message, to| message.to(to));
        let parts = MultiPart::alternative_plain_html(report.text.clone(), report.html.clone());
        let message = message
            .subject(&report.subject)
            .message_id(None)
            .multipart(parts)
            .context(Code::Internal, "writing the mail")?;
        self.transport.send(&message).map(drop).context(Code::Unreachable, "the mail was not sent")
    }
}
