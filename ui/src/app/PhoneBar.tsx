import { DialogTitle } from "@radix-ui/react-dialog";
import { Menu, Search } from "lucide-react";
import { useState } from "react";
import { useLocation } from "react-router";
import { Button } from "@/components/Button";
import { Modal } from "@/components/Dialog";
import { Link } from "@/components/Link";
import { Logo } from "@/components/Logo";
import { Sidebar } from "./Sidebar";

/** Where there is no room for the sidebar, it is a drawer behind this bar. */
export function PhoneBar({ onSearch }: { onSearch: () => void }) {
  // It is open for one entry of the history, so any move closes it.
  const { key } = useLocation();
  const [openAt, setOpenAt] = useState<string | null>(null);
  const close = () => setOpenAt(null);
  if (openAt !== null && openAt !== key) close();

  return (
    <header className="flex h-12 shrink-0 items-center gap-1 pr-2 pl-4 md:hidden">
      <Link to="/" className="mr-auto">
        <Logo />
      </Link>
      <Button variant="ghost" icon={Search} aria-label="Search" onClick={onSearch} />
      <Button variant="ghost" icon={Menu} aria-label="Menu" onClick={() => setOpenAt(key)} />
      {openAt !== null && (
        <Modal
          onClose={close}
          className="top-0 right-0 left-auto h-dvh max-h-none w-64 rounded-none bg-canvas"
        >
          <DialogTitle className="sr-only">Menu</DialogTitle>
          <Sidebar
            onSearch={() => {
              close();
              onSearch();
            }}
          />
        </Modal>
      )}
    </header>
  );
}
