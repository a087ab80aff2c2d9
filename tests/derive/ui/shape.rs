use extsort::FixedKey;

#[derive(FixedKey)]
struct NoKey {
    time: u64,
}

#[derive(FixedKey)]
struct Unit;

#[derive(FixedKey)]
enum Side {
    Buy,
    Sell,
}

#[derive(FixedKey)]
union Bits {
    integer: u32,
    float: f32,
}

#[derive(FixedKey)]
#[key]
struct OnTheStruct(u64);

fn main() {}
