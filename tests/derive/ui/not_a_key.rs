use bytemuck::{Pod, Zeroable};
use extsort::FixedKey;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Point(f32, f32);

#[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
#[repr(C)]
struct Place {
    #[key]
    id: u32,
    #[key(desc)]
    at: Point,
}

fn main() {}
