//! A sealed-bid auction: the highest bidder wins and pays the second-highest bid. Only the winner and
//! the price are ever decrypted.
//!
//! `cargo run --release --example auction`

use cyclotome::Device;
use cyclotome::fhe::integer::{Builder, ClearColumn, Program};
use cyclotome::fhe::{self, ClientKey, Parameters};

/// The public minimum price.
const RESERVE_PRICE: u16 = 500;

/// Builds the auction. Each row is one bid, and the lowest bidder number wins a tie.
fn build_auction() -> fhe::Result<Program> {
    let builder = Builder::new();
    let (bid, bidder) = (builder.input::<u16>("bid"), builder.input::<u8>("bidder"));
    let highest_bid = bid.maximum();
    let winner = bid.eq(highest_bid).select(bidder, u8::MAX).minimum();
    let second_bid = bidder.eq(winner).select(0, bid).maximum();
    let is_sold = highest_bid.ge(RESERVE_PRICE);
    builder.output("sold", is_sold);
    builder.output("winner", is_sold.select(winner, 0));
    builder.output("price", is_sold.select(second_bid.max(RESERVE_PRICE), 0));
    builder.finish()
}

fn main() -> fhe::Result<()> {
    let client = ClientKey::generate(Parameters::default())?;
    let bids = [
        client.encrypt_column(&ClearColumn::new("bid", [720_u16, 1340, 410, 995]))?,
        client.encrypt_column(&ClearColumn::new("bidder", 1..=4_u8))?,
    ];

    let server = client.server_key()?.load(Device::best()?)?;
    let results = build_auction()?.run(&server, &bids)?;

    let sold: bool = client.decrypt_column(&results[0])?.to_vec()?[0];
    let winner: u8 = client.decrypt_column(&results[1])?.to_vec()?[0];
    let price: u16 = client.decrypt_column(&results[2])?.to_vec()?[0];
    assert_eq!((sold, winner, price), (true, 2, 995));
    println!("sold to bidder {winner} for {price}");
    Ok(())
}
