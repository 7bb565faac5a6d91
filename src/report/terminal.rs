//! Lays a [`View`] out for a terminal, with every fold open.

use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::text::{Piece, Text};
use super::view::{Card, Fact, Fold, Next, Section, Table, View};
use crate::gate::Verdict;
use crate::phrase::Visible;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();

/// A longer cell pushes its own row out, and not the whole column.
const WIDEST_COLUMN: usize = 80;

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let mut page = Page(BufWriter::with_capacity(1 << 16, out));
    let colour = match view.verdict.state {
        Verdict::Passed => AnsiColor::Green,
        Verdict::Waiting => AnsiColor::Yellow,
        Verdict::Blocked => AnsiColor::Red,
    };
    page.line(&format!("{} ", view.verdict.icon), &view.verdict.title, colour.on_default().bold())?;
    view.verdict.notes.iter().try_for_each(|note| page.paragraph(note, PLAIN))?;
    view.holds.iter().try_for_each(|card| page.card(card))?;
    view.next.iter().try_for_each(|next| page.next(next))?;
    [&view.refusals, &view.help].into_iter().flatten().try_for_each(|section| page.section(section))?;
    view.unprotected.title.iter().try_for_each(|title| page.paragraph(title, BOLD.underline()))?;
    view.unprotected.cards.iter().try_for_each(|card| page.card(card))?;
    let sections = [&view.minor, &view.counts, &view.findings].into_iter().flatten();
    sections.chain(&view.environments).try_for_each(|section| page.section(section))?;
    view.changes.iter().try_for_each(|fold| page.fold(fold))?;
    view.footer.reviewed.iter().try_for_each(|reviewed| page.paragraph(reviewed, PLAIN.dimmed()))?;
    page.0.flush()
}

struct Page<W>(W);

impl<W: Write> Page<W> {
    fn text(&mut self, text: &Text, style: Style) -> io::Result<()> {
        text.pieces().iter().try_for_each(|piece| match piece {
            Piece::Words(words) | Piece::Name(words) => self.styled(words, style),
            Piece::Code(code) => self.styled(code, style.fg_color(Some(AnsiColor::Cyan.into()))),
            Piece::Strong(inner) => self.text(inner, style.bold()),
            Piece::Aside(inner) => self.text(inner, style.italic()),
            Piece::Link(label, _) => self.text(label, style),
        })
    }

    fn styled(&mut self, text: &str, style: Style) -> io::Result<()> {
        write!(self.0, "{style}{}{style:#}", Visible(text))
    }

    fn line(&mut self, lead: &str, text: &Text, style: Style) -> io::Result<()> {
        self.0.write_all(lead.as_bytes())?;
        self.text(text, style)?;
        writeln!(self.0)
    }

    fn paragraph(&mut self, text: &Text, style: Style) -> io::Result<()> {
        self.line("\n", text, style)
    }

    fn card(&mut self, card: &Card) -> io::Result<()> {
        self.line(&format!("\n{} ", card.icon), &card.head, PLAIN)?;
        card.facts.iter().try_for_each(|fact| self.fact(fact))?;
        card.table.iter().try_for_each(|table| self.table(table))?;
        card.folds.iter().try_for_each(|fold| self.fold(fold))
    }

    fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        write!(self.0, "   ")?;
        self.text(&fact.label, BOLD)?;
        self.line(": ", &fact.text, PLAIN)?;
        fact.items.iter().try_for_each(|item| self.line("     - ", item, PLAIN))?;
        fact.snippet.iter().flat_map(|snippet| &snippet.lines).try_for_each(|line| writeln!(self.0, "       {line}"))
    }

    fn next(&mut self, next: &Next) -> io::Result<()> {
        self.paragraph(&next.text, BOLD)?;
        next.command.iter().try_for_each(|command| writeln!(self.0, "   {command}"))?;
        next.notes.iter().try_for_each(|note| self.line("", note, PLAIN))
    }

    fn section(&mut self, section: &Section) -> io::Result<()> {
        section.title.iter().try_for_each(|title| self.paragraph(title, BOLD.underline()))?;
        section.notes.iter().try_for_each(|note| self.paragraph(note, PLAIN))?;
        section.tables.iter().try_for_each(|table| self.table(table))?;
        self.items(&section.items)?;
        section.folds.iter().try_for_each(|fold| self.fold(fold))
    }

    fn items(&mut self, items: &[Text]) -> io::Result<()> {
        if !items.is_empty() {
            writeln!(self.0)?;
        }
        items.iter().try_for_each(|item| self.line("  - ", item, PLAIN))
    }

    fn fold(&mut self, fold: &Fold) -> io::Result<()> {
        self.paragraph(&fold.summary, BOLD)?;
        fold.facts.iter().try_for_each(|fact| self.fact(fact))?;
        fold.tables.iter().try_for_each(|table| self.table(table))?;
        self.items(&fold.items)?;
        fold.diff.iter().flat_map(|diff| &diff.lines).try_for_each(|line| {
            let style = match line.as_bytes().first() {
                Some(b'-') => AnsiColor::Red.on_default(),
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'!') => AnsiColor::Yellow.on_default(),
                _ => PLAIN,
            };
            writeln!(self.0, "  {style}{line}{style:#}")
        })
    }

    fn table(&mut self, table: &Table) -> io::Result<()> {
        table.caption.iter().try_for_each(|caption| self.paragraph(caption, PLAIN))?;
        let rows = || [&table.header].into_iter().chain(&table.rows);
        let widths: Vec<Vec<_>> = rows().map(|row| row.iter().map(|cell| cell.to_string().width()).collect()).collect();
        let widest = |column: usize| widths.iter().filter_map(|row| row.get(column)).copied().max().unwrap_or(0);
        let columns: Vec<_> = (0..table.header.len()).map(|column| widest(column).min(WIDEST_COLUMN)).collect();
        writeln!(self.0)?;
        for (number, (row, widths)) in rows().zip(&widths).enumerate() {
            // Padding is written only before a cell, so that no line ends in spaces.
            let mut owed = 0;
            for (column, (cell, (width, full))) in row.iter().zip(widths.iter().zip(&columns)).enumerate() {
                let slack = full.saturating_sub(*width);
                let before = if table.is_numeric && column > 0 { slack } else { 0 };
                owed += 2 + before;
                if !cell.is_empty() {
                    write!(self.0, "{}", " ".repeat(std::mem::take(&mut owed)))?;
                    self.text(cell, if number == 0 { BOLD } else { PLAIN })?;
                }
                owed += slack - before;
            }
            writeln!(self.0)?;
        }
        Ok(())
    }
}
