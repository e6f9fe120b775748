"""A library's catalogue, with nothing but Django's admin and django-import-export."""

import os
import sys

import django
from django.conf import settings
from django.core.management import execute_from_command_line

CONTRIB = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")

settings.configure(
    DEBUG=True,
    SECRET_KEY="for this example only",
    ROOT_URLCONF="library.urls",
    STATIC_URL="static/",
    MEDIA_ROOT="media",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=[*(f"django.contrib.{name}" for name in CONTRIB), "import_export", "library"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": os.environ.get("DATABASE", "library.sqlite"),
        }
    },
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()

if sys.argv[1:] == ["prepare"]:
    from library.seeding import prepare

    prepare()
else:
    execute_from_command_line()
