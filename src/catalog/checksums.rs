//! A checksum at the end of each page of the catalog's file, tested whenever SQLite reads the page.
//!
//! It covers every table and index alike, and costs nothing for pages that are not read. SQLite
//! offers this only through a VFS, so this is its default one with reads and writes wrapped. The
//! write-ahead log is left alone, as it has checksums of its own, which SQLite tests when the first
//! librarian opens it.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::Once;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};
use rusqlite::{Connection, FileControl};

use crate::session::{Fingerprint, Result};

const NAME: &CStr = c"librarian-checksums";
const PAGE_BYTES: usize = 8192;
const SUM_BYTES: usize = 8;

/// The name to open the catalog with. If it could not be registered, opening says so.
pub fn vfs() -> &'static CStr {
    static REGISTERED: Once = Once::new();
    // SAFETY: the default VFS and our leaked copy of it both last as long as the process.
    REGISTERED.call_once(|| unsafe {
        if let Some(&usual) = ffi::sqlite3_vfs_find(std::ptr::null()).as_ref() {
            let ours = sqlite3_vfs { zName: NAME.as_ptr(), xOpen: Some(open), ..usual };
            ffi::sqlite3_vfs_register(Box::into_raw(Box::new(Wrapped { ours, usual })).cast(), 0);
        }
    });
    NAME
}

/// Has a new database leave room for the checksums.
pub fn make_room(connection: &Connection) -> Result<()> {
    connection.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}"))?;
    let mut reserved = SUM_BYTES as c_int;
    Ok(connection.file_control(Some(c"main"), FileControl::ReserveBytes(&mut reserved))?)
}

/// The place counts too, so that a page which lands in another's place is noticed.
fn checksum(page: &[u8], offset: i64) -> [u8; SUM_BYTES] {
    Fingerprint::of(&(offset, &page[..PAGE_BYTES - SUM_BYTES])).0.to_le_bytes()
}

fn is_sound(page: &[u8], offset: i64) -> bool {
    page.len() == PAGE_BYTES && page.ends_with(&checksum(page, offset))
}

/// SQLite points to `ours`, which comes first, and so leads us to the `usual` that it wraps.
#[repr(C)]
struct Wrapped<T> {
    ours: T,
    usual: T,
}

/// # Safety
/// `file` was opened by [`open`] as a main database.
unsafe fn usual(file: *mut sqlite3_file) -> &'static sqlite3_io_methods {
    unsafe { &(*(*file).pMethods.cast::<Wrapped<sqlite3_io_methods>>()).usual }
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: ffi::sqlite3_filename,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is the one that we registered, and an opened file has methods.
    unsafe {
        let Some(open) = (*vfs.cast::<Wrapped<sqlite3_vfs>>()).usual.xOpen else {
            return ffi::SQLITE_CANTOPEN;
        };
        let code = open(vfs, name, file, flags, granted);
        if code == ffi::SQLITE_OK && flags & ffi::SQLITE_OPEN_MAIN_DB != 0 {
            let usual = *(*file).pMethods;
            let ours = sqlite3_io_methods {
                xRead: Some(read),
                xWrite: Some(write),
                xDeviceCharacteristics: Some(characteristics),
                ..usual
            };
            // Never freed: it is small, and a run opens the catalog only a few times.
            (*file).pMethods = Box::into_raw(Box::new(Wrapped { ours, usual })).cast();
        }
        code
    }
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    into: *mut c_void,
    count: c_int,
    at: i64,
) -> c_int {
    // SAFETY: SQLite passes a file of ours and `count` bytes, which a successful read has filled.
    let bytes = unsafe {
        match usual(file).xRead.map_or(ffi::SQLITE_IOERR, |read| read(file, into, count, at)) {
            ffi::SQLITE_OK => std::slice::from_raw_parts(into.cast::<u8>(), count as usize),
            // A new file is empty. In any other, a page that is cut short is damaged.
            ffi::SQLITE_IOERR_SHORT_READ if at > 0 && count as usize == PAGE_BYTES => {
                return ffi::SQLITE_CORRUPT;
            }
            code => return code,
        }
    };
    // Until it has seen the page size, as when another librarian has just made the file, SQLite
    // reads less than the first page. It then reads that page whole.
    let is_header = (at as usize).saturating_add(bytes.len()) < PAGE_BYTES;
    if is_header || is_sound(bytes, at) { ffi::SQLITE_OK } else { ffi::SQLITE_CORRUPT }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    from: *const c_void,
    count: c_int,
    at: i64,
) -> c_int {
    if count as usize != PAGE_BYTES {
        return ffi::SQLITE_CORRUPT;
    }
    // SAFETY: SQLite passes `count` bytes.
    let mut page = unsafe { from.cast::<[u8; PAGE_BYTES]>().read() };
    let sum = checksum(&page, at);
    page[PAGE_BYTES - SUM_BYTES..].copy_from_slice(&sum);
    // SAFETY: SQLite passes a file of ours, and `page` has `count` bytes.
    unsafe {
        let write = usual(file).xWrite;
        write.map_or(ffi::SQLITE_IOERR, |write| write(file, page.as_ptr().cast(), count, at))
    }
}

/// Keeps SQLite from reading parts of pages, which could not be tested.
unsafe extern "C" fn characteristics(file: *mut sqlite3_file) -> c_int {
    // SAFETY: SQLite passes a file of ours.
    let all = unsafe { usual(file).xDeviceCharacteristics.map_or(0, |ask| ask(file)) };
    all & !ffi::SQLITE_IOCAP_SUBPAGE_READ
}
