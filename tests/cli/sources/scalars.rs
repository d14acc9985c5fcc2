// Arguments that fit in registers, and a generic function.
#[inline(never)]
fn greet(count: i32, name: &str, limit: &u64, is_loud: bool) -> usize {
    println!("{} {} {} {}", count, name, limit, is_loud);
    name.len()
}

#[inline(never)]
fn largest<T: PartialOrd + Copy>(items: &[T]) -> T {
    items.iter().fold(items[0], |a, &b| if b > a { b } else { a })
}

fn main() {
    let one = std::env::args().count();
    let size = greet(-7 * one as i32, &"world!"[..4 + one], &(8 + one as u64), one == 1);
    println!("{} {}", largest(&[size, one]), largest(&[1.5, one as f64]));
}
