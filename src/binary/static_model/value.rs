//! Integers as polynomials in numbers that only a run could tell.

use std::rc::Rc;

/// Enough for the index of an array of four dimensions.
const MOST_FACTORS: usize = 4;

/// Stands for a number that the code does not show, such as an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Atom(pub u32);

/// Sorted with the highest first.
pub type Factors = [Option<Atom>; MOST_FACTORS];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub factors: Factors,
    pub coefficient: i64,
}

/// Equal polynomials have equal terms, in the same order.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    terms: Rc<Vec<Term>>,
    pub constant: i64,
}

impl From<i64> for Value {
    fn from(constant: i64) -> Self {
        Self {
            constant,
            ..Self::default()
        }
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        let term = Term {
            factors: [Some(atom), None, None, None],
            coefficient: 1,
        };
        Self {
            terms: Rc::new(vec![term]),
            constant: 0,
        }
    }
}

impl Value {
    fn sum_of(mut terms: Vec<Term>, constant: i64) -> Self {
        terms.sort_unstable_by_key(|term| term.factors);
        terms.dedup_by(|next, kept| {
            let is_like = next.factors == kept.factors;
            if is_like {
                kept.coefficient = kept.coefficient.wrapping_add(next.coefficient);
            }
            is_like
        });
        terms.retain(|term| term.coefficient != 0);
        Self {
            terms: Rc::new(terms),
            constant,
        }
    }

    /// Without its constant.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().flat_map(|term| term.factors).flatten()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, factors: &Factors) -> i64 {
        let term = self.terms.iter().find(|term| term.factors == *factors);
        term.map_or(0, |term| term.coefficient)
    }

    pub fn offset(&self, by: i64) -> Self {
        Self {
            terms: self.terms.clone(),
            constant: self.constant.wrapping_add(by),
        }
    }

    pub fn without_constant(&self) -> Self {
        self.offset(self.constant.wrapping_neg())
    }

    pub fn without_terms_of(&self, is_left_out: impl Fn(Atom) -> bool) -> Self {
        let is_kept = |term: &Term| !term.factors.into_iter().flatten().any(&is_left_out);
        let kept = self.terms.iter().copied().filter(is_kept);
        Self::sum_of(kept.collect(), self.constant)
    }

    pub fn plus(&self, other: &Self) -> Self {
        if other.terms.is_empty() {
            return self.offset(other.constant);
        }
        if self.terms.is_empty() {
            return other.offset(self.constant);
        }
        let constant = self.constant.wrapping_add(other.constant);
        Self::sum_of([self.terms(), other.terms()].concat(), constant)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn scaled(&self, by: i64) -> Self {
        if by == 1 {
            return self.clone();
        }
        self.with_coefficients(|coefficient| coefficient.wrapping_mul(by))
    }

    /// `None` unless nothing is left over.
    pub fn divided(&self, by: i64) -> Option<Self> {
        let divides = |number: i64| number.checked_rem(by) == Some(0);
        let is_exact = self.terms.iter().all(|term| divides(term.coefficient));
        (is_exact && divides(self.constant)).then(|| self.with_coefficients(|it| it / by))
    }

    fn with_coefficients(&self, change: impl Fn(i64) -> i64) -> Self {
        let changed = |term: &Term| Term {
            coefficient: change(term.coefficient),
            ..*term
        };
        Self::sum_of(
            self.terms.iter().map(changed).collect(),
            change(self.constant),
        )
    }

    /// `None` if a term would have too many factors.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut products = Vec::new();
        for left in self.terms() {
            for right in other.terms() {
                let atoms = left.factors.into_iter().chain(right.factors).flatten();
                products.push(Term {
                    factors: factors(atoms.collect())?,
                    coefficient: left.coefficient.wrapping_mul(right.coefficient),
                });
            }
        }
        let with_constants =
            (self.scaled(other.constant)).plus(&other.without_constant().scaled(self.constant));
        Some(Self::sum_of(products, 0).plus(&with_constants))
    }

    /// What it gains when `atom` gains 1. `None` if that depends on `atom`.
    pub fn slope(&self, atom: Atom) -> Option<Self> {
        let mut terms = Vec::new();
        let mut constant = 0;
        for term in self.terms() {
            let atoms = term.factors.into_iter().flatten();
            let (own, others): (Vec<_>, Vec<_>) = atoms.partition(|factor| *factor == atom);
            match own.len() {
                0 => {}
                1 if others.is_empty() => constant = term.coefficient,
                1 => terms.push(Term {
                    factors: factors(others)?,
                    coefficient: term.coefficient,
                }),
                _ => return None,
            }
        }
        Some(Self::sum_of(terms, constant))
    }
}

fn factors(mut atoms: Vec<Atom>) -> Option<Factors> {
    atoms.sort_unstable_by(|a, b| b.cmp(a));
    (atoms.len() <= MOST_FACTORS).then(|| std::array::from_fn(|at| atoms.get(at).copied()))
}
