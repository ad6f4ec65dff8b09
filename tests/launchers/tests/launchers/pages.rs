//! Launchers on a paged cache, where every set's access covers the whole pool.

use kernelbind::{Buffer, PagePool, PageSet, Pointees, Result, Stream};
use kernelbind_launchers::add_page_twice;

use crate::{batched_stream, edges, stream};

/// A prefix whose page holds 1, a request whose page holds 0, and the table of both.
type Request = (PageSet<i32>, PageSet<i32>, Buffer<u32>);

fn request(stream: &Stream) -> Result<(PagePool<i32>, Request)> {
    let pool = PagePool::new(stream.zeros(2)?, 1)?;
    let (mut prefix, mut own) = (pool.new_set(), pool.new_set());
    prefix.grow(1)?;
    own.grow(1)?;
    stream.fill(&mut prefix.page_mut(0), 1)?;
    let table = stream.upload(&[prefix.pages(), own.pages()].concat())?;
    Ok((pool, (prefix, own, table)))
}

fn add(stream: &Stream, pool: &PagePool<i32>, (prefix, own, table): &mut Request) -> Result<()> {
    let pages = Pointees::new().read_pages([&*prefix]).write_pages([own]);
    // SAFETY: the table names the pages of the two sets.
    unsafe { add_page_twice::launch(stream, (pool.base(), table, pages)) }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_written_set_beside_a_read_one_allows_the_write_at_once_in_a_batch_and_in_a_graph() -> Result<()>
{
    let (a, b, batched) = (stream(), stream(), batched_stream());
    let (pool, mut request) = request(&a)?;
    add(&b, &pool, &mut request)?;
    assert_eq!(a.download(&request.1.page(0))?, [2]);

    for _ in 0..3 {
        add(&batched, &pool, &mut request)?;
        add(&batched, &pool, &mut request)?;
        batched.flush()?;
    }
    assert_eq!(a.download(&request.1.page(0))?, [14]);
    assert_eq!(batched.batch_counters().replayed, 2);

    let mut graph = a.capture(request, |request, stream| add(stream, &pool, request))?;
    assert_eq!(edges(&graph), [(0, 1)]);
    graph.launch(&b)?;
    assert_eq!(a.download(&graph.resources().1.page(0))?, [16]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_write_is_refused_when_every_set_is_only_read() -> Result<()> {
    let stream = stream();
    let (pool, (prefix, own, table)) = request(&stream)?;
    let pages = Pointees::new().read_pages([&prefix, &own]);
    // SAFETY: the write is refused.
    let refused = unsafe { add_page_twice::launch(&stream, (pool.base(), &table, pages)) };
    let error = refused.unwrap_err().to_string();
    assert!(error.contains("kernel `add_page` writes to"), "{error}");
    assert_eq!(stream.download(&own.page(0))?, [0]);
    Ok(())
}
