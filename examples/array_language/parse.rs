//! The language: arithmetic and math functions over the arrays `a` to `z`, element by element.

use std::iter::Peekable;
use std::str::Chars;

pub enum Expression {
    Number(f32),
    Array(char),
    Call(String, Box<Self>),
    Binary(char, Box<Self>, Box<Self>),
}

/// The operators, from those that bind least.
const LEVELS: [&str; 2] = ["+-", "*/"];

pub fn parse(text: &str) -> Result<Expression, String> {
    let text: String = text.split_whitespace().collect();
    let mut input = text.chars().peekable();
    let expression = binary(&mut input, 0)?;
    input.next().map_or(Ok(expression), |extra| Err(format!("unexpected `{extra}`")))
}

fn binary(input: &mut Peekable<Chars<'_>>, level: usize) -> Result<Expression, String> {
    let Some(operators) = LEVELS.get(level) else { return operand(input) };
    let mut left = binary(input, level + 1)?;
    while let Some(operator) = input.next_if(|next| operators.contains(*next)) {
        left = Expression::Binary(operator, left.into(), binary(input, level + 1)?.into());
    }
    Ok(left)
}

fn operand(input: &mut Peekable<Chars<'_>>) -> Result<Expression, String> {
    let word: String =
        std::iter::from_fn(|| input.next_if(|next| next.is_alphanumeric() || *next == '.'))
            .collect();
    if input.next_if_eq(&'(').is_some() {
        let inside = binary(input, 0)?;
        input.next_if_eq(&')').ok_or("expected `)`")?;
        return Ok(if word.is_empty() { inside } else { Expression::Call(word, inside.into()) });
    }
    match word.parse::<char>() {
        Ok(name @ 'a'..='z') => Ok(Expression::Array(name)),
        _ => word
            .parse()
            .map(Expression::Number)
            .map_err(|_| format!("expected a number or an array, not `{word}`")),
    }
}

impl Expression {
    /// The arrays that it reads, in alphabetical order.
    pub fn arrays(&self) -> std::collections::BTreeSet<char> {
        match self {
            Self::Number(_) => [].into(),
            Self::Array(name) => [*name].into(),
            Self::Call(_, argument) => argument.arrays(),
            Self::Binary(_, left, right) => &left.arrays() | &right.arrays(),
        }
    }
}
