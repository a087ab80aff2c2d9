fn main() {
    let _ = extsort::Sorter::new().records::<String>();
}
