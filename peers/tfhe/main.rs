//! TFHE-rs on the work of `cyclotome bench`. Each line of output is a case's id and its microseconds.

mod integers;
mod primitives;

const USAGE: &str = "\
usage: tfhe primitives classic|multibit|classic-1-1|classic-3-3 BATCH...
       tfhe integers classic|multibit|cpu THREADS ID...";

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let number = |text: &&str| text.parse::<usize>().expect(USAGE);
    match arguments[..] {
        ["primitives", set, ref batches @ ..] => {
            primitives::bench(set, &Vec::from_iter(batches.iter().map(number)))
        }
        ["integers", set, threads, ref ids @ ..] => integers::bench(set, number(&threads), ids),
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
    }
}
