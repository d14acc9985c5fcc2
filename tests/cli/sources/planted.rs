// A wait with a known cause, through the standard library.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::Mutex;
use std::{fs, thread, time::Duration};

static TOTAL: Mutex<u32> = Mutex::new(0);
static IS_HELD: AtomicBool = AtomicBool::new(false);

fn hold() {
    let mut total = TOTAL.lock().unwrap();
    IS_HELD.store(true, SeqCst);
    while *total < 20 {
        let status = fs::read_to_string("/proc/self/stat").unwrap();
        *total = (*total + 1) * status.contains(") S") as u32;
        thread::sleep(Duration::from_millis(1));
    }
}

fn want() {
    while !IS_HELD.load(SeqCst) {
        thread::yield_now();
    }
    *TOTAL.lock().unwrap() += 1;
}

fn main() {
    let holder = thread::spawn(hold);
    want();
    holder.join().unwrap();
}
