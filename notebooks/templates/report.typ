// The PDF's layout. All text arrives as data in report.json, so none of it is read as markup.
#let report = json("report.json")
#let blue = rgb("#17456e")
#let grey = rgb("#48515a")
#let pale = rgb("#eaf2f9")

#set document(title: report.title)
#set text(size: 10.5pt, lang: "en", region: "gb")
#set page(paper: "a4", margin: 18mm, footer: context text(8pt, grey, grid(
  columns: (1fr, auto), report.title, counter(page).display("1 of 1", both: true),
)))
#show heading: set block(above: 1.3em, below: 0.8em)
#show heading.where(level: 1): set text(19pt)
#show heading.where(level: 2): set text(14pt, blue)
#show heading.where(level: 3): set text(11pt, blue)

#let paragraph(b) = {
  let body = if b.lead == "" { b.text } else { strong(b.lead) + " " + b.text }
  if b.style == "small" { block(text(9pt, grey, body)) }
  else if b.style == "banner" { block(width: 100%, inset: 6pt, fill: pale, stroke: 0.5pt + blue, body) }
  else if b.style == "warning" {
    block(width: 100%, inset: (x: 7pt, y: 3pt), spacing: 0.7em, stroke: (left: 2.5pt + rgb("#b85c00")), body)
  }
  else if b.style == "code" { block(width: 100%, inset: 6pt, fill: luma(245), raw(b.text)) }
  else if b.style == "checksum" { block(breakable: false, text(9pt, strong(b.lead) + linebreak() + raw(b.text))) }
  else { block(body) }
}

#let tabulated(b) = block(breakable: b.rows.len() > 20, {
  set text(9pt)
  // A long word may break anywhere; otherwise it would run into the next column.
  show regex("\\S{25,}"): word => word.text.clusters().map(box).join()
  if b.caption != "" { block(sticky: true, below: 0.6em, text(grey, b.caption)) }
  table(
    columns: b.shares.map(share => share * 1fr),
    align: (x, y) => (if b.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (x: 5pt, y: if b.form and y > 0 { 11pt } else { 3pt }),
    stroke: (x, y) => if b.form and y > 0 { 0.4pt + grey } else { (bottom: if y == 0 { 0.8pt } else { 0.3pt + luma(205) }) },
    fill: (x, y) => if y - 1 in b.marked { pale },
    table.header(..b.header.map(strong)),
    ..b.rows.enumerate().map(((i, row)) => row.map(c => if i in b.marked { strong(c) } else { c })).flatten(),
  )
})

#for b in report.blocks {
  if b.kind == "Heading" {
    if b.new_page { pagebreak(weak: true) }
    heading(level: b.level, b.text)
  } else if b.kind == "Text" { paragraph(b) }
  else if b.kind == "Table" { tabulated(b) }
  else { block(breakable: false, image(b.png, width: 115mm, alt: b.alt) + text(9pt, grey, b.caption)) }
}
