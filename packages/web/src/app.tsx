/** The dashboard's entry point. Every view is a fragment of one page, so it works under any prefix of a proxy. */

import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { createHashRouter, Navigate, RouterProvider } from "react-router";
import { BatchList } from "./batches/batch-list.tsx";
import { BatchPage } from "./batches/batch-page.tsx";
import { ComparePage } from "./compare/compare-page.tsx";
import { DifferencePage } from "./compare/difference-page.tsx";
import { FarmPage } from "./farm/farm-page.tsx";
import { JobList } from "./jobs/job-list.tsx";
import { JobPage } from "./jobs/job-page.tsx";
import { SessionGate } from "./shell/session-gate.tsx";
import { Crashed, NoSuchPage, Shell } from "./shell/shell.tsx";

const pages = [
  { index: true, element: <Navigate to="/batches" replace /> },
  { path: "batches", element: <BatchList /> },
  { path: "batches/:id", element: <BatchPage tab="overview" /> },
  { path: "batches/:id/models", element: <BatchPage tab="models" /> },
  { path: "compare", element: <ComparePage /> },
  { path: "jobs", element: <JobList /> },
  { path: "jobs/:id", element: <JobPage tab="overview" /> },
  { path: "jobs/:id/passes/:pass?", element: <JobPage tab="passes" /> },
  { path: "compare/:id/:other", element: <DifferencePage /> },
  { path: "farm", element: <FarmPage /> },
  { path: "*", element: <NoSuchPage /> },
];

const router = createHashRouter([{ element: <Shell />, children: [{ errorElement: <Crashed />, children: pages }] }]);

createRoot(document.body).render(
  <SessionGate>
    {/* A transition would let a second key press start from the view before the first. */}
    <RouterProvider router={router} useTransitions={false} />
  </SessionGate>,
);
