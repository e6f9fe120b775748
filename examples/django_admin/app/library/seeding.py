from django.contrib.auth.models import User
from django.core.management import call_command

from library.models import Book

BOOKS = [
    ("Emma", "Jane Austen", "1815-12-23", False),
    ("Persuasion", "Jane Austen", "1817-12-20", True),
    ("Frankenstein", "Mary Shelley", "1818-01-01", True),
    ("Moby-Dick", "Herman Melville", "1851-10-18", False),
    ("Dracula", "Bram Stoker", "1897-05-26", True),
]


def prepare():
    """Makes the database from which each episode starts."""
    call_command("migrate", run_syncdb=True, verbosity=0)
    call_command("flush", interactive=False, verbosity=0)
    User.objects.create_superuser("librarian", password="quiet-please")
    for title, author, published, on_loan in BOOKS:
        Book.objects.create(title=title, author=author, published=published, on_loan=on_loan)
