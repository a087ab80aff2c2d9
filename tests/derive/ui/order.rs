use extsort::FixedKey;

#[derive(FixedKey)]
struct Partial(#[key(order = 1)] u64, #[key] u64);

#[derive(FixedKey)]
struct Duplicate(#[key(order = 1)] u64, #[key(order = 2)] u64, #[key(order = 1)] u64);

#[derive(FixedKey)]
struct Negative(#[key(order = -1)] u64);

#[derive(FixedKey)]
struct NoNumber(#[key(order)] u64);

fn main() {}
