use extsort::FixedKey;

#[derive(FixedKey)]
struct User {
    #[key]
    id: u32,
    name: String,
}

fn main() {}
