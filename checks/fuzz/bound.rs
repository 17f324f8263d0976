//! The bounds and shapes that `bench-ring` takes.

use tensorkem::ring::{Operand, Product, Reduction, Ring};

use crate::choices::Choices;
use crate::private::bound::{Bound, three_numbers};

/// Every bound comes back from its text, and any text is read as the twin reads it. The product then takes exactly
/// the bounds that are documented, and whatever shape it takes has lengths that did not overflow.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let numbers = [(); 3].map(|()| {
        let small = choices.below(140);
        choices.one_of([small, small, small, small << 20, usize::MAX - small])
    });
    let (list, small) = (numbers.map(|number| number.to_string()).join(choices.one_of([",", ", "])), choices.byte());
    let (text, operand, is_allowed) = choices.one_of([
        ("wide".to_owned(), Operand::wide(), true),
        (small.to_string(), Operand::small(small), small <= 127),
        (format!("product-form:{list}"), Operand::product_form(numbers), numbers.iter().all(|n| (1..=128).contains(n))),
    ]);
    let bound: Bound = choices.in_any_case(&text).parse().unwrap();
    assert_eq!((&bound.text, bound.operand), (&text, operand));
    assert_eq!(three_numbers(&list).unwrap(), numbers);

    let ring = Ring::new(Reduction::Cyclic, 7, 2048).unwrap();
    let product = Product::new(ring, Operand::wide(), operand);
    assert_eq!(product.is_ok(), is_allowed, "{text}");
    let [rows, inner, columns] = numbers;
    if let Ok(shaped) = product.and_then(|product| product.with_shape(rows, inner, columns)) {
        assert_eq!(shaped.result_length() as u128, 7 * rows as u128 * columns as u128);
    }

    for text in [&choices.damage(text.as_bytes(), &[b",", b"+", b"-", b" ", b"9", b":"]), bytes] {
        let text = String::from_utf8_lossy(text);
        assert_eq!(text.parse::<Bound>().ok().map(|bound| bound.operand), twin(&text), "{text}");
    }
}

fn twin(text: &str) -> Option<Operand> {
    match text.split([':', ',']).collect::<Vec<_>>()[..] {
        [word] if word.eq_ignore_ascii_case("wide") => Some(Operand::wide()),
        [digits] => Some(Operand::small(number(digits)?.try_into().ok()?)),
        [word, a, b, c] if word.eq_ignore_ascii_case("product-form") && text.rfind(':') == Some(word.len()) => {
            Some(Operand::product_form([number(a.trim())?, number(b.trim())?, number(c.trim())?]))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<usize> {
    let digits = Some(text.strip_prefix('+').unwrap_or(text)).filter(|digits| !digits.is_empty())?;
    digits.chars().try_fold(0usize, |number, digit| number.checked_mul(10)?.checked_add(digit.to_digit(10)? as usize))
}
