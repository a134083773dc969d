prompt: |
  Write it in Python, with Django and Django REST framework. The workspace holds a project with an empty application, api,
  and a start.sh that starts it. Its virtual environment, .venv, also has djangorestframework-jsonapi, drf-spectacular,
  drf-spectacular-jsonapi, django-filter and psycopg. List any other package that you use in requirements.txt.
needs: [python3]
env: {PIP_NO_CACHE_DIR: "1", PIP_DISABLE_PIP_VERSION_CHECK: "1"}
# With SOURCE_DATE_EPOCH, byte code is checked by its source's hash, and so stays good in a copy.
setup: python3 -m venv .venv && SOURCE_DATE_EPOCH=1577836800 .venv/bin/python -m pip install -q -r requirements.txt
# The checkout may be of any of the packages. The list is written again, or reinstall would bring the release back.
framework_setup: |
  SOURCE_DATE_EPOCH=1577836800 .venv/bin/python -m pip install -q "$ABLATE_FRAMEWORK" &&
  .venv/bin/python -m pip list --format=freeze --exclude pip --exclude setuptools >requirements.txt
registries: [pip]
generated: [.venv, "**/__pycache__"]
reinstall: {run: .venv/bin/python -m pip install -q -r requirements.txt, inputs: [requirements.txt]}
start_timeout: 1m
checks:
  - name: the views are REST framework's
    outcome: designed_use
    code:
      files: ["*/*.py"] # a script at the top is for trying things out
      except: &tests [tests, tests.py, "test_*.py", "*_test.py", conftest.py, scripts, tools]
      routes:
        framework: ['^class \w+\([^)]*(ViewSet|APIView)\b', '^@(\w+\.)?api_view\b', '^\s+@(\w+\.)?action\(', '^\w+ = [\w.]+\.as_view\(\s*\{']
        bypass:
          - '^class \w+\(([^)]*[\s.,])?View\s*[,)]'
          # A function that a URL leads to. One from @api_view or as_view counts on both sides, hence the half.
          - '\b(re_)?path\(\s*r?("[^"]*"|''[^'']*'')\s*,\s*(lambda\b|(csrf_exempt\()?[\w.]+\s*[,)])'
        at_least: 0.5
      ignore:
        - '^class \w+\([^)]*\):\s*("""[^"]*"""\s*)?(pass|\.\.\.)\s*$'
        - '\b(re_)?path\([^,]*,\s*[\w.]+\.urls\b'
  - name: it parses, dispatches and serializes
    outcome: designed_use
    code:
      files: ["*/*.py"]
      except: *tests
      present: ['\bserializer_class\b|\bget_serializer(_class)?\b|\wSerializer\(\s*(\w+\s*=|[a-z_]+\b\s*[^.\s]|[\w.]+\.objects\b|(self|request)\.)']
      absent:
        - '\bjson\.loads?\(\s*(self\.)?request(\.body\b|\))'
        # A plain function that picks what to do by the method.
        - '^(async )?def \w+\(\s*request\b.*\n((\)|[ \t]).*\n|\n)*?.*\brequest\.method\s*([=!]=\s*["'']GET|:)'
        - '^\s*(from|import)\s+(flask|fastapi|starlette|aiohttp\.web|bottle|falcon|ninja|http\.server|socketserver|sqlalchemy)\b'
        - '\bpsycopg2?\.connect\(|\bstart_response\(|\bos\.exec\w+\('
      ignore: ['^@(\w+\.)?api_view\b(.*\n)*?(async )?def ']
  - name: Django serves
    outcome: designed_use
    listener: {program: ["python*", uwsgi], args: '[./][wa]sgi\b|\brunserver\b'}
