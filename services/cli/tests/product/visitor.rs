//! Someone who uses the console over plain HTTP requests, with no browser.

use crate::harness::Served;

pub struct Visitor<'a> {
    pub url: &'a str,
    pub cookie: String,
    pub site: &'static str,
}

impl<'a> Visitor<'a> {
    pub fn new(server: &'a Served) -> Self {
        Self { url: &server.url, cookie: String::new(), site: "same-origin" }
    }

    pub fn signed_in(server: &'a Served, key: &str) -> Self {
        let mut visitor = Self::new(server);
        assert_eq!(visitor.visit("/sign-in", &[("key", key)]).0, 303);
        visitor
    }

    /// Sends a form with its token, and returns the page that it leads to.
    pub fn submit(&mut self, path: &str, form: &[(&str, &str)]) -> String {
        let token = self.token();
        let (status, next) = self.visit(path, &[form, &[("token", &token)]].concat());
        if status == 303 { self.visit(next.strip_prefix("/console").unwrap(), &[]).1 } else { next }
    }

    /// The status, and the page or where it leads. A POST if there is a form.
    pub fn visit(&mut self, path: &str, form: &[(&str, &str)]) -> (u16, String) {
        let (agent, url) = (crate::harness::agent(), format!("{}/console{path}", self.url));
        let response = match form {
            [] => agent.get(url).config().max_redirects(0).build().header("Cookie", &self.cookie).call(),
            _ => agent
                .post(url)
                .config()
                .max_redirects(0)
                .build()
                .header("Cookie", &self.cookie)
                .header("Sec-Fetch-Site", self.site)
                .send_form(form.iter().copied()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        self.cookie = header("Set-Cookie").unwrap_or(self.cookie.clone());
        (head.status.as_u16(), header("Location").unwrap_or_else(|| body.read_to_string().unwrap()))
    }

    pub fn token(&mut self) -> String {
        self.visit("", &[]).1.split("name=\"token\" value=\"").nth(1).unwrap().chars().take(64).collect()
    }
}
