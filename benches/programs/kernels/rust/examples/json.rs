//! JSON to a tree and back, with serde_json.

use kernels::{checksum, kernel, random, text};
use serde_json::{Value, json};

fn document() -> String {
    let record = |(line, id): (&str, u32)| {
        let tags: Vec<_> = line.split(' ').take(4).collect();
        let place = json!({ "x": f64::from(id % 9999) / 8.0, "y": id % 77, "near": null });
        json!({ "id": id, "text": format!("\"{line}\"\n"), "tags": tags, "place": place, "open": id.is_multiple_of(3) })
    };
    format!("{:#}", text(8_000).lines().zip(random()).map(record).collect::<Value>())
}

kernel!(String, document(), |document| {
    let tree: Value = serde_json::from_str(document).unwrap();
    checksum(&serde_json::to_vec(&tree).unwrap())
});
