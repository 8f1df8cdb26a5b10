"""The numbers behind the Evidence page, and the answers that they give."""
