//! Works in the directory `/work`, and prints what each step comes to.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant, UNIX_EPOCH};

fn main() -> io::Result<()> {
    let mut input = String::new();
    io::stdin().read_to_string(&mut input)?;
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    println!("{input:?} {arguments:?} {:?}", std::env::var("GREETING").ok());

    fs::create_dir_all("/work/a/b")?;
    let large: Vec<u8> = (0..5_000_000_u32).map(|n| (n % 251) as u8).collect();
    fs::write("/work/a/large", &large)?;
    println!("read back: {}", fs::read("/work/a/large")? == large);

    fs::write("/work/a/note", "one\n")?;
    OpenOptions::new().append(true).open("/work/a/note")?.write_all(b"two\n")?;
    let mut note = OpenOptions::new().read(true).write(true).open("/work/a/note")?;
    note.seek(SeekFrom::End(-4))?;
    note.write_all(b"T")?;
    note.set_len(7)?;
    note.set_modified(UNIX_EPOCH + Duration::from_secs(86_400))?;
    note.sync_all()?;
    fs::rename("/work/a/note", "/work/a/b/moved")?;
    fs::hard_link("/work/a/b/moved", "/work/a/linked")?;
    let modified = fs::metadata("/work/a/linked")?.modified()?.duration_since(UNIX_EPOCH);
    println!("{:?} {modified:?}", fs::read_to_string("/work/a/linked")?);

    for index in 0..2000 {
        fs::write(format!("/work/a/b/{index}"), index.to_string())?;
    }
    println!("{} entries", fs::read_dir("/work/a/b")?.count());
    for path in ["/work/../outside", "/work/a/missing", "/work/a/large/x", "/elsewhere"] {
        println!("{path}: {:?}", File::open(path).map(drop).map_err(|error| error.kind()));
    }
    fs::remove_dir_all("/work/a")?;

    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(2));
    println!("slept: {}", start.elapsed() >= Duration::from_millis(2));
    Ok(())
}
