//! Keeps brackets in pairs across `#if` and `#else`.
//!
//! Which branch was compiled is not known, so all stay. But where each opens or closes the same
//! bracket, only the first can.

use super::tokens::Token;

#[derive(Default)]
pub struct Conditionals {
    open: Vec<Branch>,
}

struct Branch {
    first_token: usize,
    /// It is under `#if 0`.
    is_dead: bool,
    /// An earlier branch has opened or closed the bracket already.
    follows_unbalanced: bool,
}

impl Conditionals {
    /// `line` is a preprocessor line without its `#`, and `tokens` are those before it.
    pub fn note(&mut self, line: &str, tokens: &mut Vec<Token>) {
        let mut follows_unbalanced = false;
        let is_alternative = line.starts_with("el");
        if is_alternative || line.starts_with("endif") {
            let Some(branch) = self.open.pop() else {
                return;
            };
            let is_unbalanced = !is_balanced(&tokens[branch.first_token..]);
            if branch.is_dead || is_unbalanced && branch.follows_unbalanced {
                tokens.truncate(branch.first_token);
            }
            follows_unbalanced = branch.follows_unbalanced || is_unbalanced && !branch.is_dead;
        }
        if is_alternative || line.starts_with("if") {
            let code = line.split('/').next().unwrap_or(line);
            self.open.push(Branch {
                first_token: tokens.len(),
                is_dead: code.split_whitespace().eq(["if", "0"]),
                follows_unbalanced,
            });
        }
    }
}

fn is_balanced(tokens: &[Token]) -> bool {
    let step = |token: &Token| match token.text {
        "(" | "{" => 1,
        ")" | "}" => -1,
        _ => 0,
    };
    tokens.iter().map(step).sum::<i64>() == 0
}
