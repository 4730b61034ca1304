"""How the app looks. Every view is drawn afresh from a `Desk`, and keeps no state of its own."""
