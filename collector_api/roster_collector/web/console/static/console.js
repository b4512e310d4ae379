// Selecting rows, copying and shortcuts. Every page reads, and decides on one thing, without it.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const ticked = () => all("[data-tick]:checked");

function showSelection() {
  const bar = document.querySelector(".bulk-bar");
  const everything = document.querySelector("[data-tick-all]");
  if (!bar || !everything) return;
  const count = ticked().length;
  bar.hidden = count === 0;
  bar.querySelector("[data-ticked]").textContent = `${count} selected`;
  everything.checked = count === all("[data-tick]").length;
  everything.indeterminate = count > 0 && !everything.checked;
}

addEventListener("pageshow", () => {
  showSelection();
  for (const form of all("form")) delete form.dataset.sent;
});

const refused = document.querySelector("[data-refused]");
refused?.closest("[popover]")?.showPopover();
refused?.closest("details")?.setAttribute("open", "");
refused?.scrollIntoView({ block: "nearest" });

// A double click sends a form once. One that was stopped can soon be sent again.
addEventListener("submit", (event) => {
  const { dataset } = event.target;
  if (Date.now() - dataset.sent < 2000) event.preventDefault();
  else dataset.sent = Date.now();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    for (const box of all("[data-tick]")) box.checked = target.checked;
  }
  showSelection();
});

// A bulk form sends the fields of each ticked row: its id, and the builds that it shows.
for (const form of all("form.bulk")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const input of ticked().flatMap((box) => all("input", box.closest("tr")))) {
      formData.append(input.name, input.value);
    }
  });
}

addEventListener("click", async (event) => {
  const { target } = event;
  if (target.matches("[data-copy]")) {
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
  } else if (target.matches("[data-back]") && history.length > 1) {
    // Going back, unlike following the link, keeps what was typed.
    event.preventDefault();
    history.back();
  }
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  const typing = event.target.matches("input:not([type=checkbox]), select");
  if (event.key === "/" && search && !typing) {
    event.preventDefault();
    search.focus();
  }
});
