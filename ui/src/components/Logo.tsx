import logo from "./logo.svg";

export function Logo() {
  return (
    <span className="flex items-center gap-2 text-[0.9375rem] font-semibold tracking-tight">
      <img src={logo} alt="" className="size-6" />
      Cadastre
    </span>
  );
}
