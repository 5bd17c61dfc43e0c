//! QR codes of links. The tests render and decode the images with libraries that share nothing with
//! the one that encodes them.

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Resolvers, Tree};
use serde_json::json;

use crate::support::service::{Topology, encoded};

on_both_topologies!(
    both_formats_read_back_as_the_short_url,
    a_wrong_format_or_size_is_refused_by_name,
    the_minimum_size_works_for_any_link,
);

fn draw(svg: &[u8]) -> Pixmap {
    let tree = Tree::from_data(svg, &Options::default(), &Resolvers::default()).unwrap();
    let size = tree.size().to_int_size();
    let mut image = Pixmap::new(size.width(), size.height()).unwrap();
    resvg::render(&tree, Transform::identity(), &mut image.as_mut());
    image
}

fn read(image: &Pixmap) -> String {
    let side = image.width() as usize;
    let grey = |x: usize, y: usize| image.pixels()[y * side + x].green();
    let mut prepared = rqrr::PreparedImage::prepare_from_greyscale(side, side, grey);
    prepared.detect_grids()[0].decode().unwrap().1
}

async fn both_formats_read_back_as_the_short_url(topology: Topology) {
    let service = topology.start_with(&[("DOMAINS", "go.example")]).await;
    for (alias, domain, query, size) in
        [("a", "", "", 512), ("메뉴/año🍕", "go.example", "&size=333", 333)]
    {
        let short_url =
            service.alias_with(alias, json!({ "domain": domain })).await["short_url"].take();
        let path = format!("/urls/{}/qr?domain={domain}{query}", encoded(alias));

        let svg = service.admin.get(&path).await.expect(200);
        let png = service.admin.get(&format!("{path}&format=png")).await.expect(200);

        assert_eq!(
            [&svg, &png].map(|reply| reply.header("content-type").unwrap()),
            ["image/svg+xml", "image/png"]
        );
        for image in [draw(&svg.bytes), Pixmap::decode_png(&png.bytes).unwrap()] {
            assert_eq!((image.width(), image.height()), (size, size));
            assert_eq!(read(&image), format!("{}?qr=1", short_url.as_str().unwrap()));
        }
    }
}

async fn a_wrong_format_or_size_is_refused_by_name(topology: Topology) {
    let service = topology.start().await;
    let (long, longest) = ("🍕".repeat(150), "🍕".repeat(255));
    service.alias(&long).await;
    service.alias(&longest).await;
    let qr = async |query| service.admin.get(&format!("/urls/{}/qr?{query}", encoded(&long))).await;

    for (query, says) in [
        ("format=gif", "svg or png"),
        ("size=4097", "32 to 4096"),
        ("size=31&format=png", "32 to 4096"),
    ] {
        let reply = qr(query).await.expect(422);
        assert!(
            query.starts_with(&reply.string("field")) && reply.text.contains(says),
            "{}",
            reply.text
        );
    }
    qr("format=png").await.expect(200);
    let too_long = service.admin.get(&format!("/urls/{}/qr", encoded(&longest))).await;
    assert!(too_long.expect(422).string("detail").contains("too long for a QR code"));
}

async fn the_minimum_size_works_for_any_link(topology: Topology) {
    let service = topology.start().await;
    for alias in ["a".to_owned(), "é".repeat(100)] {
        service.alias(&alias).await;
        for format in ["png", "svg"] {
            let path = format!("/urls/{}/qr?size=32&format={format}", encoded(&alias));
            service.admin.get(&path).await.expect(200);
        }
    }
}
