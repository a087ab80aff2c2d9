use extsort::FixedKey;

#[derive(FixedKey)]
struct Unknown(#[key(descending)] u64);

#[derive(FixedKey)]
struct NameValue(#[key = "desc"] u64);

#[derive(FixedKey)]
struct DescWithValue(#[key(desc = true)] u64);

#[derive(FixedKey)]
struct RepeatedOption(#[key(desc, desc)] u64);

#[derive(FixedKey)]
struct RepeatedAttribute(
    #[key(desc)]
    #[key(order = 1)]
    u64,
);

fn main() {}
