"""The manual: its commands run, its links lead somewhere, and its reference is current."""

import os
import re

from support import BUILD, ROOT, Case

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Manual(Case):
    def run_script(self, script):
        (self.dir / "examples").symlink_to(ROOT / "examples")
        return self.run_command("bash", "-ec", script,
                                env={"PATH": f"{BUILD}:{os.environ['PATH']}"})

    def test_the_readme_shows_what_its_commands_print(self):
        lines = re.search(r"```console\n(.*?)```", PAGES[0].read_text(), re.S)[1].splitlines()
        result = self.run_script("\n".join(line[2:] for line in lines if line.startswith("$ ")))

        def shape(text):
            return re.sub(r" *[\d.]+( [mu]s| k?B|(?=\]))", "N", text)
        self.assertEqual(shape(result.stderr + result.stdout),
                         shape("".join(f"{line}\n" for line in lines if not line.startswith("$ "))))

    def test_the_guide(self):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.S)
        output = self.run_script("".join(blocks)).stdout
        for text in ("pipeline::", "in reload_from_disk", "Blocked", "Calls/s", "recording: on",
                     "setlocale(", "store.lock"):
            self.assertIn(text, output)

    def test_the_reference_is_current(self):
        self.assertEqual((ROOT / "docs/commands.md").read_text(),
                         self.out("manual", "--format=markdown"),
                         "run: ftrace-c manual --format=markdown > docs/commands.md")

    def test_links(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-")
                                               for it in titles])
        self.assertEqual([page for page in PAGES[1:] if page.name not in PAGES[0].read_text()], [])
