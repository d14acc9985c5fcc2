"""The manual: its commands run, its links lead somewhere, and its reference is current."""

import re
from pathlib import Path

import manual
from support import BUILD, ROOT, Case

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Examples(Case):
    def check(self, page):
        examples = manual.examples(page.read_text())
        commands = "\n".join(command for command, _ in examples)
        for program in {"redis-server", "rustc"} & set(commands.split()):
            self.need(program)
        if re.search("--profile|--sched|--waits|-e ", commands):
            self.need_event("page-faults")
        if " -p " in commands:
            self.need_to_attach()
        if "-E python" in commands and b"stapsdt" not in Path("/usr/bin/python3").read_bytes():
            self.skipTest("the system's python3 was built without probes")

        # On a busy machine, another call than the planted one is now and then the slowest.
        for attempt in range(3):
            directory = self.dir / page.relative_to(ROOT) / str(attempt)
            directory.mkdir(parents=True)
            status, outputs = manual.run([command for command, _ in examples], directory)
            self.assertEqual(status, 0, f"{examples[len(outputs) - 1][0]}\n{outputs[-1]}")
            missing = [f"{line}\nis not in\n{output}"
                       for (_, shown), output in zip(examples, outputs)
                       for line in shown if not manual.is_printed(line, output)]
            if not missing:
                return
        self.fail("\n".join(missing))

    def test_each_prints_what_is_shown(self):
        for page in PAGES:
            if "```console" in page.read_text():
                with self.subTest(page=str(page.relative_to(ROOT))):
                    self.check(page)

    def test_a_wrong_line_is_noticed(self):
        self.assertTrue(manual.is_printed("  1.5 ms  2 calls  parse", "  20 us 1 call 9 B parse"))
        self.assertFalse(manual.is_printed("  1.5 ms  2 calls  parse", "  20 us 1 call\nparse"))

    def test_the_program_in_c(self):
        self.build(re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1],
                   f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lftrace-c-reader")
        self.fake("0 >slow >brief 9 < 2000000 <")
        self.assertEqual(self.run_command("./app").stdout, "slow\n")


class Manual(Case):
    def test_troubleshooting_quotes_real_messages(self):
        source = "".join(path.read_text() for path in (ROOT / "cli").rglob("*.[ch]"))
        source = re.sub(r'"\s*\n\s*"', "", source)
        quoted = re.findall(r"(?m)^\| `(.*?)` \|", (ROOT / "docs/troubleshooting.md").read_text())
        self.assertTrue(quoted)
        self.assertEqual([text for text in quoted if text not in source], [])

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
        self.assertEqual([page for page in PAGES[1:]
                          if str(page.relative_to(ROOT)) not in PAGES[0].read_text()], [])
