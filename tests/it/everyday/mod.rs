//! Nothing is doubled or dropped, and no page is a dead end.

mod bringing;
mod forms;
mod jobs;
mod order;
mod views;

use crate::support::server::{ADMIN, Answer, Server, request};

/// A browser without scripts, signed in.
struct Visitor<'a> {
    server: &'a Server,
    cookie: String,
}

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

impl<'a> Visitor<'a> {
    fn admin(server: &'a Server) -> Self {
        Self::with(server, ADMIN)
    }

    fn with(server: &'a Server, token: &str) -> Self {
        let url = format!("{}/signin", server.url);
        let answer = request("POST", &url, &[FORM], format!("token={token}")).expect(303);
        let cookie = answer
            .header("set-cookie")
            .split(';')
            .next()
            .unwrap()
            .to_owned();
        Self { server, cookie }
    }

    fn get(&self, path: &str) -> Answer {
        request(
            "GET",
            &format!("{}{path}", self.server.url),
            &[("cookie", &self.cookie)],
            "",
        )
    }

    /// Sends the form of a page that fits the selector, with its hidden fields and these.
    fn send(&self, page: &Answer, form: &str, typed: &[(&str, &str)]) -> Answer {
        let hidden = |what| page.attribute(&format!("{form} input[type=hidden]"), what);
        let mut fields = Vec::from_iter(hidden("name").into_iter().zip(hidden("value")));
        fields.extend(
            typed
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        );
        let url = format!("{}{}", self.server.url, page.attribute(form, "action")[0]);
        let body = serde_html_form::to_string(fields).unwrap();
        request("POST", &url, &[FORM, ("cookie", &self.cookie)], body)
    }
}

fn table(time: f64) -> String {
    format!("file,line,wall_time_s\nsolve.c,10,{time:.2}\nsolve.c,40,1.25\n")
}

fn count(server: &Server, list: &str) -> usize {
    server.json(list)["items"].as_array().unwrap().len()
}
