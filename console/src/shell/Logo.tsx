import icon from "../../static/icon.svg";

export function Logo() {
  return (
    <span className="flex items-center gap-2 font-semibold text-[0.9375rem] tracking-tight">
      <img src={icon} alt="" className="size-5" />
      Sayso
    </span>
  );
}
