// Uses a profile's page as a reader would, and replaces it by the names of what worked.
{
  const visible = (element) => element.checkVisibility();
  const table = document.querySelector("table.data");
  const column = (index) => Array.from(table.tBodies[0].rows, (row) => row.cells[index].textContent);
  const numbers = (index) => column(index).map((text) => Number(text.replaceAll(",", "")));
  const rises = (values) => values.every((value, i) => i === 0 || values[i - 1] <= value);
  const heading = (title) => [...table.tHead.rows[0].cells].find((th) => th.textContent === title);

  const checks = {
    sorts() {
      const inclusive = heading("Inclusive");
      inclusive.click();
      const fell = rises(numbers(inclusive.cellIndex).reverse());
      inclusive.click();
      const rose = rises(numbers(inclusive.cellIndex));
      heading("Function").click();
      return fell && rose && column(0)[1] === "consume";
    },
    folds() {
      const long = document.querySelector("table.folded");
      const last = long.tBodies[0].lastElementChild;
      const hidden = !visible(last);
      long.parentNode.nextElementSibling.querySelector("button").click();
      return hidden && visible(last);
    },
    opens() {
      const row = document.querySelector("details:not([open]) tr[id]");
      const hidden = !visible(row);
      location.hash = row.id;
      dispatchEvent(new HashChangeEvent("hashchange"));
      const { top } = row.getBoundingClientRect();
      return hidden && visible(row) && top >= 0 && top < innerHeight;
    },
    lights() {
      const instruction = document.querySelector(".disassembly tr[data-line]");
      instruction.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
      return document.querySelector(".source tr.lit").dataset.line === instruction.dataset.line;
    },
    zooms() {
      const chart = document.querySelector(".spans");
      const box = [...chart.children].find((each) => each.textContent === "consume");
      const narrow = box.offsetWidth < chart.offsetWidth / 2;
      box.click();
      return narrow && Math.abs(box.offsetWidth - chart.offsetWidth) < 2;
    },
  };
  addEventListener("load", () => {
    document.body.textContent = Object.keys(checks).filter((name) => checks[name]()).join(" ");
  });
}
