//! Unified diffs, laid out as Python's `difflib` does.

use std::fmt::Write as _;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Token};

const CONTEXT: u32 = 3;

/// Empty if nothing differs.
pub(super) fn between(old: &str, new: &str) -> String {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let hunks = Vec::from_iter(diff.hunks());
    let mut text = String::from(if hunks.is_empty() { "" } else { "--- \n+++ \n" });
    let print = |text: &mut String, sign: char, lines: &[Token], range: Range<u32>| {
        for &line in &lines[range.start as usize..range.end as usize] {
            let line = input.interner[line];
            let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            let _ = write!(text, "{sign}{line}{ending}");
        }
    };
    for group in hunks.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let lead = first.before.start.min(CONTEXT);
        let trail = (input.before.len() as u32 - last.before.end).min(CONTEXT);
        let before = first.before.start - lead..last.before.end + trail;
        let after = first.after.start - lead..last.after.end + trail;
        let _ = writeln!(text, "@@ -{} +{} @@", span(&before), span(&after));
        let mut reached = before.start;
        for hunk in group {
            print(&mut text, ' ', &input.before, reached..hunk.before.start);
            print(&mut text, '-', &input.before, hunk.before.clone());
            print(&mut text, '+', &input.after, hunk.after.clone());
            reached = hunk.before.end;
        }
        print(&mut text, ' ', &input.before, reached..before.end);
    }
    text
}

fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    #[test]
    fn hunks_are_headed_as_in_difflib() {
        assert_eq!(between("a\n", "a\n"), "");
        assert_eq!(between("", "a\n"), "--- \n+++ \n@@ -0,0 +1 @@\n+a\n");
        assert_eq!(
            between("a\nb\n", "a\nc"),
            "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n"
        );
    }

    #[test]
    fn patch_makes_the_new_text_of_the_old() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
        for _ in 0..100 {
            let old = Vec::from_iter((0..random.usize(..60)).map(|_| random.u8(..9).to_string()));
            let mut new = old.clone();
            new.retain(|_| random.u8(..12) > 0);
            new.insert(random.usize(..=new.len()), "new".into());
            let [old, new] = [old, new].map(|lines| lines.join("\n") + ["", "\n"][random.usize(..2)]);
            fs::write(folder.path().join("file"), &old).unwrap();
            fs::write(folder.path().join("diff"), between(&old, &new)).unwrap();
            let patch = Command::new("patch").args(["-sF0", "file", "diff"]).current_dir(&folder).status();
            assert!(patch.expect("this test needs patch").success());
            assert_eq!(fs::read_to_string(folder.path().join("file")).unwrap(), new);
        }
    }
}
