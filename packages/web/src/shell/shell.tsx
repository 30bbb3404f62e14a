/** What surrounds every page. */

import { Bug, Compass, Keyboard, LogOut } from "lucide-react";
import { useRef, useState } from "react";
import { useHotkeys } from "react-hotkeys-hook";
import { Link, NavLink, Outlet, ScrollRestoration, useRouteError } from "react-router";
import { useSession } from "../session.ts";
import { Submitter } from "../submit/submitter.tsx";
import { IconButton } from "../ui/controls.tsx";
import { Empty } from "../ui/states.tsx";
import { Shortcuts } from "./shortcuts.tsx";
import { ThemeButton } from "./theme.tsx";

export function Brand() {
  return (
    <span className="brand">
      <img src="assets/icon.svg" alt="" width={22} height={22} />
      <span>Passmill</span>
    </span>
  );
}

export function Shell() {
  const { signOut } = useSession();
  const main = useRef<HTMLElement>(null);
  const [showsKeys, setShowsKeys] = useState(false);
  useHotkeys("?", () => setShowsKeys(true), { useKey: true, ignoreModifiers: true });
  return (
    <>
      <button type="button" className="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="top">
        <Link to="/batches" aria-label="Passmill">
          <Brand />
        </Link>
        <nav aria-label="Sections">
          <NavLink to="/batches">Batches</NavLink>
          <NavLink to="/jobs">Jobs</NavLink>
          <NavLink to="/compare">Compare</NavLink>
          <NavLink to="/farm">Farm</NavLink>
          <a href="docs" className="wide-only">
            API
          </a>
        </nav>
        <Submitter />
        <IconButton
          icon={Keyboard}
          label="Keyboard shortcuts"
          className="wide-only"
          onClick={() => setShowsKeys(true)}
        />
        <ThemeButton />
        {signOut && <IconButton icon={LogOut} label="Forget the token" onClick={signOut} />}
      </header>
      <main ref={main} tabIndex={-1}>
        <Outlet />
      </main>
      {showsKeys && <Shortcuts onClose={() => setShowsKeys(false)} />}
      <ScrollRestoration />
    </>
  );
}

export function NoSuchPage() {
  return (
    <Empty icon={Compass} title="There is no such page">
      <Link to="/batches">Go to the batches</Link>
    </Empty>
  );
}

export function Crashed() {
  return (
    <Empty icon={Bug} title="This page met a bug in Passmill" role="alert">
      <code>{`${useRouteError()}`}</code>
    </Empty>
  );
}
